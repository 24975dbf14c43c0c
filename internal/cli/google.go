package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/secret/google"
)

// signInPatience is how long a sign-in waits for the browser.
const signInPatience = 10 * time.Minute

func (a *app) googleCommand() *cobra.Command {
	var request google.Request
	var clientFile string
	login := command("login", "Sign in, with an OAuth client of your own", 0, 0, func(ctx context.Context, _ []string) (err error) {
		if clientFile != "" {
			if request.Client, err = google.ReadClient(clientFile); err != nil {
				return err
			}
		}
		return a.signInToGoogle(ctx, request)
	})
	login.Flags().StringVar(&clientFile, "client-file", "", "the client's JSON `file`, from Google Cloud's console")
	login.Flags().StringVar(&request.Client.ID, "client-id", "", "the client's `id`, with its secret in the secret GOOGLE_CLIENT_SECRET")
	login.Flags().StringSliceVar(&request.Scopes, "scope", nil, "ask for only these `scopes`, such as calendar.readonly")
	onlyOneOf(login, []string{"client-file", "client-id"})
	showing := func(method string) func(context.Context, []string) error {
		return func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, method, nil, a.describeGoogle))
		}
	}
	return group("google", "Sign in to Google, for the plugins that you grant it to", login,
		command("status", "Say who is signed in", 0, 0, showing("google.status")),
		command("logout", "Sign out, and revoke the sign-in", 0, 0, showing("google.logout")))
}

func (a *app) describeGoogle(status api.GoogleStatus) {
	if !status.SignedIn {
		a.say("Nobody is signed in to Google.")
	} else {
		a.say("Signed in to Google as %s. A plugin can use that after `chela plugins grant ID google`.", status.Email)
	}
	about := fields{}
	about.add("scopes:", status.Scopes...)
	about.add("note:", status.Note)
	a.table(about)
}

// signInToGoogle takes whichever comes first: the browser, or a pasted address from one on another machine.
func (a *app) signInToGoogle(ctx context.Context, request google.Request) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	request.Redirect = "http://" + listener.Addr().String()
	page, err := call[api.GoogleLogin](ctx, a, "google.login.begin", request)
	if err != nil {
		return err
	}
	waiting, stop := context.WithTimeoutCause(ctx, signInPatience, errors.New("nobody signed in, so nothing was changed"))
	defer stop()
	answers := make(chan string, 1)
	offer := func(answer string) {
		select {
		case answers <- answer:
		default:
		}
	}
	server := &http.Server{Handler: redirectHandler(page.URL, offer), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	go func() {
		for line, more := a.readAnswer(waiting); more; line, more = a.readAnswer(waiting) {
			if line != "" {
				offer(line)
			}
		}
	}()
	fmt.Fprintf(a.errOut, "Open this page, and agree:\n\n%s\n\nIf the browser is on another machine, it ends on a page that does not load. Paste that page's address here.\n", page.URL)
	select {
	case answer := <-answers:
		return errorOf(show(ctx, a, "google.login.finish", api.GoogleLogin{URL: answer}, a.describeGoogle))
	case <-waiting.Done():
		return context.Cause(waiting)
	}
}

// redirectHandler heeds only the answer to this page, so that no other program or site can end the sign-in.
func redirectHandler(page string, offer func(address string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if asked, err := url.Parse(page); err != nil || r.FormValue("state") != asked.Query().Get("state") {
			http.NotFound(w, r)
			return
		}
		const words = "Chela has Google's answer. Go back to the terminal.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(words)))
		fmt.Fprint(w, words)
		_ = http.NewResponseController(w).Flush() // The command may end at once.
		offer(r.URL.String())
	}
}
