package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/gateway"
)

func (a *app) uiCommand() *cobra.Command {
	var onlyPrint bool
	cmd := command("ui", "Open the Control UI in a browser, with a new sign-in link", 0, 0, func(ctx context.Context, _ []string) error {
		if _, err := a.running(ctx); err != nil {
			return err
		}
		return errorOf(show(ctx, a, "ui.link", nil, func(link gateway.SignInLink) {
			a.say("%s", link.URL)
			if onlyPrint || !a.options.Interactive || openBrowser(link.URL) != nil {
				fmt.Fprintln(a.errOut, "Open this link in a browser. It works once, within 15 minutes.")
			}
		}))
	})
	cmd.Flags().BoolVar(&onlyPrint, "print", false, "only print the link")
	return cmd
}

func openBrowser(url string) error {
	switch {
	case runtime.GOOS == "darwin":
		return exec.Command("open", url).Run()
	case runtime.GOOS == "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", url).Run()
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "":
		return exec.ErrNotFound
	}
	return exec.Command("xdg-open", url).Start() // It may stay for as long as the browser does.
}
