package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing/fstest"
	"time"

	"github.com/chela-gateway/chela/plugin"
)

// Needs are also in the manifest of the program.
func (*sdkPlugin) Needs() []string { return []string{"exec", "workspace"} }

// registerTheRest has what [sdkPlugin] reaches beyond itself with, and the rarer things that it can register.
func registerTheRest(api plugin.PluginAPI) {
	api.RegisterTool(plugin.NewTool("reach", "Uses the API.", func(ctx context.Context, caller plugin.Caller, args reachArgs) (plugin.Result, error) {
		outcome, err := reach(ctx, api, caller, args)
		return plugin.Result{Content: plugin.Text(outcome)}, err
	}))
	api.RegisterTool(plugin.Tool{ToolSpec: plugin.ToolSpec{Name: "climb"}, Run: func(ctx context.Context, _ plugin.ToolCall) (plugin.Result, error) {
		plugin.ReportProgress(ctx, plugin.Progress{Done: 1, Total: 2, Message: "half"})
		return textResult("up")
	}})
	api.RegisterWebhook(plugin.Webhook{Path: "/coo", Prefix: true, Public: true, Serve: func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/coo/other" {
			return false
		}
		w.WriteHeader(http.StatusAccepted)
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(r.FormValue("q")+" "), r.Body))
		return true
	}})
	api.RegisterCLI(plugin.CLICommand{Name: "loft", Run: func(_ context.Context, args []string, terminal plugin.Terminal) (int, error) {
		typed, err := io.ReadAll(terminal.Stdin)
		fmt.Fprintf(terminal.Stdout, "%s read %q", args, typed)
		fmt.Fprint(terminal.Stderr, "flap")
		return 1, err
	}})
	api.RegisterLogin(plugin.Login{Provider: "aviary", Run: func(_ context.Context, _ string, terminal plugin.Terminal) (plugin.Credentials, error) {
		fmt.Fprintln(terminal.Stdout, "Welcome in.")
		return plugin.Credentials{Key: "seed-and-grit", Settings: json.RawMessage(`{"baseUrl": "http://127.0.0.1:9/v1", "models": [{"id": "finch"}]}`)}, nil
	}})
	api.RegisterSkill(plugin.Skill{Name: "homing", Description: "Find the way home.", Files: fstest.MapFS{
		"SKILL.md": {Data: []byte("---\nname: homing\ndescription: Find the way home.\n---\nFollow the river.")},
	}})
	api.AddHook(plugin.Hook{Event: plugin.ToolReturning, Name: "editor", Timeout: time.Minute, Run: func(_ context.Context, e *plugin.Event) error {
		if e.Tool.Name == "shout" {
			e.Tool.Result.Content = plugin.Text(e.Tool.Result.Content.Text() + "!")
		}
		return nil
	}})
	api.RegisterHook(plugin.BeforePromptBuild, "narrow", 0, func(_ context.Context, e *plugin.Event) error {
		if e.Prompt.Message == "quietly" {
			e.Prompt.AllowLists = append(e.Prompt.AllowLists, []string{"whoami", "shout"}, []string{"whoami", "reach"})
		}
		return nil
	})
	api.RegisterTool(plugin.Tool{ToolSpec: plugin.ToolSpec{Name: "hollow"}})
}

type reachArgs struct {
	Way  string `json:"way"`
	To   string `json:"to,omitempty"`
	Text string `json:"text,omitempty"`
}

func reach(ctx context.Context, api plugin.API, caller plugin.Caller, args reachArgs) (string, error) {
	switch gateway := api.Gateway(); args.Way {
	case "post":
		response, err := api.HTTPClient().Post(args.To, "text/plain", strings.NewReader(strings.Repeat(args.Text, 50_000)))
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return fmt.Sprintf("%s %s %d", response.Status, response.Header.Get("X-Bird"), strings.Count(string(body), args.Text)), err
	case "exec":
		var output strings.Builder
		if args.To != "" {
			caller.Workspace = args.To
		}
		code, err := api.Exec(ctx, caller, plugin.Program{Argv: []string{"/bin/sh", "-c", args.Text}, Stdin: strings.NewReader("fed\n"), Stdout: &output, Stderr: &output})
		return fmt.Sprintf("%s[%d]", &output, code), err
	case "complete":
		reply, err := gateway.Complete(ctx, plugin.ModelRequest{Messages: []plugin.Message{{Role: plugin.RoleUser, Content: plugin.Text(args.Text)}}})
		return reply.Message.Content.Text(), err
	case "converse":
		return gateway.Converse(ctx, args.To, args.Text)
	case "delegate":
		return gateway.Delegate(ctx, args.To, "errand", args.Text)
	case "speak":
		_, err := gateway.Speak(ctx, plugin.SpeechRequest{Text: args.Text, Format: plugin.AudioMP3})
		return "spoken", err
	case "send":
		return "sent", gateway.Send(ctx, "pigeon", args.To, args.Text)
	case "remind":
		return "noted", gateway.Remind(caller.SessionKey, args.Text)
	case "notify":
		return "told", gateway.Notify("Coo", args.Text)
	case "save":
		return "saved", gateway.SaveConfig(json.RawMessage(args.Text))
	case "log":
		api.Logger().Warn("ruffled", "feathers", 3, "by", args.Text)
		return "logged", nil
	case "print":
		fmt.Println(args.Text)
		return "printed", nil
	}
	return "", errors.New("no such way")
}
