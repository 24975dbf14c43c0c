package nodehost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/child"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/node"
)

const (
	maxOutput = 200 << 10
	// pipeGrace is how long what a program left running may keep its output open.
	pipeGrace = 200 * time.Millisecond
)

type runParams struct {
	Command []string `json:"command"`
	Dir     string   `json:"cwd"`
}

// An outcome is how a program ended. ExitCode is -1 if it was killed.
type outcome struct {
	ExitCode  int    `json:"exitCode"`
	Success   bool   `json:"success"`
	TimedOut  bool   `json:"timedOut"`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated,omitempty"`
}

func (m *machine) run(ctx context.Context, params runParams) (outcome, error) {
	if len(params.Command) == 0 {
		return outcome{}, node.Fail(node.Invalid, `give a command, as in {"command": ["uname", "-a"]}`)
	}
	program, err := m.allowed.program(params.Command)
	if err != nil {
		return outcome{}, err
	}
	// Many programs obey files in the folder that they start in, so that is not the caller's to choose freely.
	if params.Dir != "" && !m.allowed.runsAny {
		root, _, err := m.allowed.open(params.Dir, false)
		if err != nil {
			return outcome{}, err
		}
		_ = root.Close()
	}
	cmd := exec.CommandContext(ctx, program, params.Command[1:]...)
	own, _ := os.UserHomeDir()
	if cmd.Dir, err = home.Resolve(own, cmp.Or(params.Dir, ".")); err != nil {
		return outcome{}, err
	}
	if _, err := os.Stat(cmd.Dir); err != nil && params.Dir == "" {
		cmd.Dir = "" // A service's account may have no home.
	}
	return execute(ctx, cmd)
}

// execute ends all that a program started when ctx ends.
func execute(ctx context.Context, cmd *exec.Cmd) (outcome, error) {
	var stdout, stderr head
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, pipeGrace
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "CHELA_") })
	child.CancelAsGroup(cmd)
	if err := cmd.Run(); cmd.ProcessState == nil {
		return outcome{}, err
	}
	ended := cmd.ProcessState
	return outcome{
		ExitCode: ended.ExitCode(), Success: ended.Success(), TimedOut: !ended.Success() && errors.Is(ctx.Err(), context.DeadlineExceeded),
		Stdout: string(stdout.kept), Stderr: string(stderr.kept), Truncated: stdout.cut || stderr.cut,
	}, nil
}

// head keeps the start of a stream.
type head struct {
	kept []byte
	cut  bool
}

func (h *head) Write(data []byte) (int, error) {
	room := min(len(data), maxOutput-len(h.kept))
	h.kept, h.cut = append(h.kept, data[:room]...), h.cut || room < len(data)
	return len(data), nil
}

// helper runs a program of our own choosing, and returns what it printed.
func helper(ctx context.Context, input string, argv ...string) (string, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(input)
	ended, err := execute(ctx, cmd)
	if err == nil && !ended.Success {
		err = fmt.Errorf("%s failed: %.500s", argv[0], strings.TrimSpace(ended.Stderr+ended.Stdout))
	}
	return ended.Stdout, err
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func which(_ context.Context, params struct {
	Bins []string `json:"bins"`
},
) (object, error) {
	found := map[string]string{}
	for _, name := range params.Bins {
		// A path would tell of files outside the allow list.
		if path, err := exec.LookPath(name); err == nil && filepath.Base(name) == name {
			found[name] = path
		}
	}
	return object{"bins": found}, nil
}

type notice struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	// OpenClaw's CLI sends these, which have no effect here.
	Sound    string `json:"sound"`
	Priority string `json:"priority"`
	Delivery string `json:"delivery"`
}

func (m *machine) notify(ctx context.Context, params notice) (object, error) {
	m.log.Info("notification", "title", params.Title, "text", params.Body)
	var argv []string
	switch title := cmp.Or(params.Title, "Chela"); {
	case installed("termux-notification"):
		argv = []string{"termux-notification", "-t", title, "-c", params.Body}
	case runtime.GOOS == "darwin":
		argv = []string{"osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", "--", title, params.Body}
	case installed("notify-send") && os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "":
		argv = []string{"notify-send", "--", title, html.EscapeString(params.Body)} // A body may be read as markup.
	default:
		return object{"shownIn": "log"}, nil
	}
	_, err := helper(ctx, "", argv...)
	return object{"shownIn": argv[0]}, err
}
