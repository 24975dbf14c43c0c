package nodehost

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/text"
)

// The entries of an allow list that are one word.
const (
	allowBrowser  = "browser"
	allowCamera   = "camera"
	allowLocation = "location"
	allowSendSMS  = "sms.send"
	allowReadSMS  = "sms.search"
)

// An AllowList is what this machine's owner lets the gateway do. Nothing that the gateway sends changes it.
type AllowList struct {
	entries []string
	// runs are the words that a command may start with.
	runs        [][]string
	runsAny     bool
	read, write []string
	// state is out of reach even within a folder that is allowed.
	state string
}

// parseAllowList reads the values of --allow.
func parseAllowList(entries []string, state home.Dir) (*AllowList, error) {
	list := &AllowList{state: home.RealPath(string(state))}
	for _, entry := range entries {
		if err := list.add(entry); err != nil {
			return nil, fmt.Errorf("--allow %q: %w", entry, err)
		}
	}
	return list, nil
}

func (a *AllowList) add(entry string) error {
	kind, value, _ := strings.Cut(entry, ":")
	kind, value = strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(value)
	words := []string{allowBrowser, allowCamera, allowLocation, allowSendSMS, allowReadSMS}
	switch {
	case value == "" && slices.Contains(words, kind):
		a.entries = append(a.entries, kind)
		return nil
	case kind == "run" && value == "*":
		a.runsAny = true
	case kind == "run" && value != "":
		a.runs = append(a.runs, strings.Fields(value))
	case (kind == "read" || kind == "write") && value != "":
		here, _ := os.Getwd()
		dir, err := home.Resolve(here, value)
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
			return errors.New("there is no such folder")
		}
		if a.read = append(a.read, home.RealPath(dir)); kind == "write" {
			a.write = append(a.write, home.RealPath(dir))
		}
	default:
		return fmt.Errorf("write run:PROGRAM, run:*, read:FOLDER, write:FOLDER or one of %s%s", strings.Join(words, ", "), text.Suggest(kind, words))
	}
	a.entries = append(a.entries, kind+":"+value)
	return nil
}

func (a *AllowList) String() string {
	if len(a.entries) == 0 {
		return "no program, file or device; see --allow"
	}
	return strings.Join(a.entries, ", ")
}

func denied(entry string) error {
	return node.Fail(node.NotAllowed, "the node does not allow this; its owner can start it with --allow %s", text.ShellQuote(text.Shorten(entry, 300)))
}

func (a *AllowList) word(entry string) error {
	if !slices.Contains(a.entries, entry) {
		return denied(entry)
	}
	return nil
}

// program returns the file to run: the very one that was allowed, not another of its name.
func (a *AllowList) program(argv []string) (string, error) {
	path, notFound := exec.LookPath(argv[0])
	allows := func(words []string) bool {
		if len(argv) < len(words) || !slices.Equal(words[1:], argv[1:len(words)]) {
			return false
		}
		allowed, err := exec.LookPath(words[0])
		return words[0] == argv[0] || err == nil && allowed == path
	}
	if !a.runsAny && !slices.ContainsFunc(a.runs, allows) {
		return "", denied("run:" + argv[0])
	} else if notFound != nil {
		return "", node.Fail(node.Invalid, "the node has no program %.200q; command is a program and its arguments, with no shell", argv[0])
	}
	return filepath.Abs(path)
}

// open returns the allowed folder that holds a path, which no link leads out of, and the path within it.
func (a *AllowList) open(path string, writing bool) (root *os.Root, within string, err error) {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		return nil, "", node.Fail(node.Invalid, "%.200q must be an absolute path, or start with ~", path)
	}
	if path, err = home.Resolve("", path); err != nil {
		return nil, "", err
	}
	resolved, dirs, kind := home.RealPath(path), a.read, "read:"
	if writing {
		dirs, kind = a.write, "write:"
	}
	// Some file systems ignore case.
	if home.Contains(strings.ToLower(a.state), strings.ToLower(resolved)) {
		return nil, "", node.Fail(node.NotAllowed, "%s is Chela's own, and never allowed", path)
	}
	for _, dir := range dirs {
		if home.Contains(dir, resolved) {
			within, _ = filepath.Rel(dir, resolved)
			root, err = os.OpenRoot(dir)
			return root, within, err
		}
	}
	return nil, "", denied(kind + "FOLDER")
}
