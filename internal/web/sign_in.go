package web

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// A sign-in has two halves: a cookie, which scripts cannot read, and a key in the script's own storage. The cookie
// is not enough, as browsers send it to every port of a host, and a plugin may listen on one.
const (
	keyHeader = "Chela-Key"
	tabHeader = "Chela-Tab"

	signInLife     = 30 * 24 * time.Hour
	linkLife       = 15 * time.Minute
	maxSignInBytes = 8 << 10
)

// links are the codes of the sign-in links that have not been used, with when each expires.
type links struct{ expiries sync.Map }

func (l *links) add(now time.Time) string {
	l.expiries.Range(func(digest, expiry any) bool {
		if now.After(expiry.(time.Time)) {
			l.expiries.Delete(digest)
		}
		return true
	})
	code := rand.Text()
	l.expiries.Store(sha256.Sum256([]byte(code)), now.Add(linkLife))
	return code
}

func (l *links) take(code string, now time.Time) bool {
	expiry, found := l.expiries.LoadAndDelete(sha256.Sum256([]byte(code)))
	return found && now.Before(expiry.(time.Time))
}

// NewLink gives an address that signs one browser in. The code is in the fragment, which no proxy logs.
func (s *Server) NewLink(base string) string { return base + Root + "#code=" + s.links.add(time.Now()) }

// cookieName differs by port, so that two gateways on one machine keep a sign-in each.
func cookieName(r *http.Request) string {
	digest := sha256.Sum256([]byte(r.Host))
	return fmt.Sprintf("chela-%x", digest[:4])
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxSignInBytes)
	if code := r.PostFormValue("code"); code == "" {
		if refusal := s.Guard.Login(r, tidy(r.PostFormValue("token"))); refusal != nil {
			answer(w, outcome{Error: sentence(refusal.Error()), Field: "token"})
			return
		}
	} else if !s.links.take(code, time.Now()) {
		_ = s.Guard.Refuse(r)
		answer(w, outcome{Error: "That link has been used, or has expired."})
		return
	}
	cookie, key := rand.Text(), rand.Text()
	if err := s.Store.AddSignIn(s.Guard.Bind(cookie+" "+key), time.Now().Add(signInLife)); err != nil {
		answer(w, outcome{Error: "The sign-in could not be stored; the gateway's log may say why."})
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: cookie, Path: Root, MaxAge: int(signInLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil || r.Header.Get("Origin") == "https://"+r.Host,
	})
	answer(w, outcome{Key: key})
}

// secretOf joins the halves. It is empty if there is no cookie.
func secretOf(r *http.Request, key string) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value + " " + key
}

// check counts a secret that is not in force as a failed login.
func (s *Server) check(r *http.Request, secret string) (signedIn bool, err error) {
	if signedIn, err = s.Store.SignedIn(s.Guard.Bind(secret)); !signedIn && err == nil && secret != "" {
		_ = s.Guard.Refuse(r)
	}
	return signedIn, err
}

// admit answers a request that it refuses.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) (_ *visit, signedIn bool) {
	secret := secretOf(r, r.Header.Get(keyHeader))
	if signedIn, err := s.check(r, secret); err != nil {
		http.Error(w, "the store cannot be reached", http.StatusServiceUnavailable)
		return nil, false
	} else if !signedIn {
		http.Error(w, "not signed in", http.StatusUnauthorized)
		return nil, false
	}
	v := &visit{Request: r, server: s, proof: s.Guard.Bind(secret)}
	if open, found := s.tabs.Load(r.Header.Get(tabHeader)); found && open.(*tab).proof == v.proof {
		v.tab = open.(*tab)
	} else {
		v.tab = newTab(r.Context(), v.proof)
	}
	return v, true
}

func signOut(v *visit) outcome {
	v.err = v.server.Store.EndSignIn(v.proof)
	for _, open := range v.server.openTabs() {
		if open.proof == v.proof {
			open.end(errSignedOut)
		}
	}
	return outcome{}
}
