package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chela-gateway/chela/internal/api"
)

func (a *app) chatCommand() *cobra.Command {
	var params api.MessageParams
	cmd := command("chat", "Talk to an agent", 0, 0, func(ctx context.Context, _ []string) error {
		c := &chat{app: a, printer: a.newPrinter(true), answers: make(chan string)}
		if a.options.Interactive {
			a.readAnswer = c.readAnswer
			c.editor = term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{&a.keyboard, os.Stderr}, "> ")
			a.notices = controlStripper{c.editor} // It puts the half-typed line back.
			a.say("/help lists the commands. Ctrl-C or /stop stops a reply, and Ctrl-D or /exit leaves.")
		}
		if err := a.connect(ctx); err != nil {
			return err
		}
		return c.run(ctx, params)
	})
	messageFlags(cmd, &params)
	return cmd
}

// A chat is a conversation at a terminal, or with a script on standard input.
type chat struct {
	*app
	printer *printer
	// editor is nil for a script.
	editor *term.Terminal
	// What is typed during a reply answers an open question, or else is the next message.
	answers    chan string
	typedAhead []string
}

// run goes on after a failed turn. For a script, it then fails at the end.
func (c *chat) run(ctx context.Context, params api.MessageParams) (failed error) {
	for {
		var more bool
		if params.Message, more = c.nextMessage(ctx); !more || params.Message == "/exit" || params.Message == "/quit" {
			return failed
		}
		if params.Message == "" {
			continue
		}
		err := c.attendTurn(ctx, params)
		if err == nil {
			continue
		}
		fmt.Fprintln(c.errOut, "chela:", err)
		if c.editor == nil {
			failed = errors.New("a turn failed")
		}
	}
}

func (c *chat) nextMessage(ctx context.Context) (string, bool) {
	if len(c.typedAhead) > 0 {
		next := c.typedAhead[0]
		c.typedAhead = c.typedAhead[1:]
		return next, true
	}
	if c.editor == nil {
		return c.keyboard.readLine(ctx)
	}
	fmt.Fprintln(c.errOut)
	message, err := c.edit()
	return strings.TrimSpace(message), err == nil
}

// edit reads a message with line editing and history. Pasted lines stay one message.
func (c *chat) edit() (message string, err error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, before) //nolint:errcheck // There is nothing else to try.
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = c.editor.SetSize(width, height) // It fails only as the next write would.
	}
	c.editor.SetBracketedPasteMode(true)
	defer c.editor.SetBracketedPasteMode(false)
	for {
		line, err := c.editor.ReadLine()
		if message += line + "\n"; !errors.Is(err, term.ErrPasteIndicator) {
			return message, err
		}
	}
}

// attendTurn keeps listening to the person while the turn runs.
func (c *chat) attendTurn(ctx context.Context, params api.MessageParams) error {
	stopped, stop := context.WithCancel(ctx)
	defer stop()
	if c.editor == nil {
		return c.turn(ctx, stopped, params, c.printer)
	}
	var listening sync.WaitGroup
	defer listening.Wait()
	during, over := context.WithCancel(ctx)
	defer over()
	listening.Go(func() {
		for line, more := c.keyboard.readLine(during); more; line, more = c.keyboard.readLine(during) {
			if strings.EqualFold(line, "/stop") {
				stop()
				continue
			}
			select {
			case c.answers <- line:
			default:
				c.typedAhead = append(c.typedAhead, line)
			}
		}
	})
	return c.turn(ctx, stopped, params, c.printer)
}

func (c *chat) readAnswer(ctx context.Context) (string, bool) {
	select {
	case answer := <-c.answers:
		return answer, true
	case <-ctx.Done():
		return "", false
	}
}
