package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/ops/service"
)

func (a *app) serviceCommands() []*cobra.Command {
	var onlyPrint bool
	install := command("install", "Run the gateway as a user service, under systemd or launchd", 0, 0, func(ctx context.Context, _ []string) error {
		return a.installService(ctx, onlyPrint)
	})
	install.Flags().BoolVar(&onlyPrint, "print", false, "print the service's file, and install nothing")
	return []*cobra.Command{install, command("uninstall", "Stop and remove the user service. Your state stays.", 0, 0, a.uninstallService)}
}

func (a *app) describeService() (described service.Service, program string, err error) {
	if program, err = os.Executable(); err != nil {
		return described, "", err
	}
	argv := []string{program, "gateway", "run"}
	if a.options.ConfigFile != "" {
		argv = append(argv, "--config", a.options.ConfigFile)
	}
	// PATH leads to Node and git. No other variable is written down, as it may be a key.
	described, err = service.For(runtime.GOOS, argv, map[string]string{"CHELA_HOME": string(a.options.Home), "PATH": os.Getenv("PATH")})
	return described, program, err
}

func (a *app) installService(ctx context.Context, onlyPrint bool) error {
	described, program, err := a.describeService()
	if err != nil {
		return err
	}
	report := strings.TrimSpace(described.Content)
	if !onlyPrint {
		if err := errors.Join(checkPermanent(program), a.checkNoneByHand(ctx, described)); err != nil {
			return err
		}
		if err := described.Install(ctx); err != nil {
			return err
		}
		report = strings.TrimSpace(fmt.Sprintf("Installed %s, and started it.\nIt does not get this shell's variables, so keep keys with `chela secrets set`.\n%s", described.Path, described.Advice))
	}
	if a.json {
		return a.printJSON(described)
	}
	a.say("%s", report)
	return nil
}

func checkPermanent(program string) error {
	if strings.Contains(program, "go-build") {
		return errors.New("`go run` does not keep its program; run `go install ./cmd/chela`, and then `chela gateway install`")
	}
	return nil
}

// checkNoneByHand keeps the service from failing over and over beside a gateway that it did not start.
func (a *app) checkNoneByHand(ctx context.Context, described service.Service) error {
	if _, err := os.Stat(described.Path); err == nil {
		return nil
	}
	if contact, _ := a.running(ctx); contact != nil {
		return errors.New("a gateway is already running; stop it with `chela gateway stop` first")
	}
	return nil
}

func (a *app) uninstallService(ctx context.Context, _ []string) error {
	described, _, err := a.describeService()
	if err != nil {
		return err
	}
	if err := described.Uninstall(ctx); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(described)
	}
	a.say("Removed %s.", described.Path)
	return nil
}
