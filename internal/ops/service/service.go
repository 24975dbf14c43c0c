// Package service has the system start the gateway with the user's session: systemd on Linux, launchd on macOS.
package service

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
)

const (
	unitName = "chela.service"
	label    = "chela.gateway"
	// stopSeconds is well past the time that the gateway gives its running turns.
	stopSeconds = 30
)

// A Service is the file that describes the gateway to the system, and the commands that act on it.
type Service struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	// Advice is what the owner may want to do next.
	Advice string `json:"advice,omitempty"`

	start, stop [][]string
}

// For describes a service that runs argv with env, on the system that goos names.
func For(goos string, argv []string, env map[string]string) (Service, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return Service{}, err
	}
	switch goos {
	case "linux":
		configs, err := os.UserConfigDir()
		return systemd(filepath.Join(configs, "systemd", "user", unitName), argv, env), err
	case "darwin":
		return launchd(filepath.Join(userHome, "Library", "LaunchAgents", label+".plist"), argv, env), nil
	}
	return Service{}, fmt.Errorf("there is no user service for %s; have the system run `chela gateway` at login", goos)
}

// unitEscaper keeps a word one word, with none of systemd's specifiers in it.
var unitEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`)

func systemd(path string, argv []string, env map[string]string) Service {
	var unit strings.Builder
	unit.WriteString("[Unit]\nDescription=Chela, an AI agent gateway\n\n[Service]\nExecStart=")
	for i, word := range argv {
		if i > 0 {
			word = strings.ReplaceAll(word, "$", "$$") // Only arguments have variables.
			unit.WriteByte(' ')
		}
		unit.WriteString(`"` + unitEscaper.Replace(word) + `"`)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		unit.WriteString("\nEnvironment=\"" + unitEscaper.Replace(name+"="+env[name]) + `"`)
	}
	// With KillMode=mixed the gateway ends its plugins itself, once their calls are over.
	fmt.Fprintf(&unit, "\nRestart=on-failure\nRestartSec=2\nKillMode=mixed\nTimeoutStopSec=%d\n\n[Install]\nWantedBy=default.target\n", stopSeconds)
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return Service{
		Path: path, Content: unit.String(),
		Advice: "To keep it running while you are logged out, run `loginctl enable-linger`.",
		start:  [][]string{systemctl("daemon-reload"), systemctl("enable", unitName), systemctl("restart", unitName)},
		stop:   [][]string{systemctl("disable", "--now", unitName)},
	}
}

func launchd(path string, argv []string, env map[string]string) Service {
	element := func(tag, content string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(content)) // A strings.Builder does not fail.
		return fmt.Sprintf("<%s>%s</%[1]s>", tag, &escaped)
	}
	var words, variables string
	for _, word := range argv {
		words += element("string", word)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables += element("key", name) + element("string", env[name])
	}
	domain := fmt.Sprint("gui/", os.Getuid())
	return Service{
		Path: path,
		Content: xml.Header + fmt.Sprintf(`<plist version="1.0"><dict>
<key>Label</key><string>%s</string>
<key>ProgramArguments</key><array>%s</array>
<key>EnvironmentVariables</key><dict>%s</dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
<key>ExitTimeOut</key><integer>%d</integer>
</dict></plist>
`, label, words, variables, stopSeconds),
		start: [][]string{{"launchctl", "bootstrap", domain, path}},
		stop:  [][]string{{"launchctl", "bootout", domain + "/" + label}},
	}
}

// Install writes the file and starts the gateway, in place of any earlier service.
func (s Service) Install(ctx context.Context) error {
	if _, err := os.Stat(s.Path); err == nil {
		_ = runAll(ctx, s.stop) // It may not be running.
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.Path), 0o700), home.WriteFile(s.Path, []byte(s.Content))); err != nil {
		return err
	}
	if err := runAll(ctx, s.start); err != nil {
		return fmt.Errorf("wrote %s, but could not start it (%w); run `chela gateway install` from your own login session, not through su or sudo", s.Path, err)
	}
	return nil
}

// Uninstall stops the gateway and removes the file.
func (s Service) Uninstall(ctx context.Context) error {
	if _, err := os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no service is installed at %s", s.Path)
	}
	return errors.Join(runAll(ctx, s.stop), os.Remove(s.Path))
}

func runAll(ctx context.Context, commands [][]string) error {
	for _, argv := range commands {
		if output, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("`%s`: %w: %s", strings.Join(argv, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}
