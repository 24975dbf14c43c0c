package remote

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/plugin"
)

// declare registers a stand-in for each thing that the process registered.
func (p *Plugin) declare(api plugin.API, registration *Registration) {
	for _, warning := range registration.Warnings {
		api.Warn(warning)
	}
	for _, fault := range registration.Faults {
		api.Fault(fault)
	}
	for _, tool := range registration.Tools {
		api.RegisterTool(p.tool(tool, nil))
	}
	for i, factory := range registration.ToolFactories {
		api.RegisterToolFactory(p.factory(i, factory))
	}
	for _, command := range registration.Commands {
		api.RegisterCommand(p.command(command))
	}
	for _, method := range registration.Methods {
		api.RegisterMethod(p.method(method))
	}
	for i, hook := range registration.Hooks {
		api.AddHook(p.hook(i, hook))
	}
	for _, id := range registration.Services {
		api.RegisterService(p.service(id))
	}
	for i, route := range registration.Routes {
		p.declareRoute(api, i, route)
	}
	for _, spec := range registration.Channels {
		api.RegisterChannel(channel{p, spec})
	}
	for _, id := range registration.Providers {
		api.RegisterProvider(provider{p, id})
	}
	for i, spec := range registration.Contexts {
		api.RegisterContext(p.contextProvider(i, spec))
	}
	for _, spec := range registration.Skills {
		p.declareSkill(api, spec)
	}
	for _, spec := range registration.CLI {
		api.RegisterCLI(p.cliCommand(spec))
	}
	for _, spec := range registration.Logins {
		api.RegisterLogin(p.login(spec))
	}
}

func (p *Plugin) tool(tool plugin.Tool, factory *int) plugin.Tool {
	tool.Run = func(ctx context.Context, call plugin.ToolCall) (result plugin.Result, err error) {
		token, forget := p.progress.listen(ctx)
		defer forget()
		err = p.call(ctx, "tool.call", toolParams{call, factory, token}, &result)
		return result, err
	}
	return tool
}

func (p *Plugin) factory(index int, spec protocol.Factory) plugin.ToolFactory {
	return plugin.ToolFactory{Names: spec.Names, Make: func(ctx context.Context, caller plugin.Caller) (tools []plugin.Tool, err error) {
		err = p.call(ctx, "tools.make", forCaller{Factory: index, Caller: caller}, &tools)
		for i := range tools {
			tools[i] = p.tool(tools[i], &index)
		}
		return tools, err
	}}
}

func (p *Plugin) contextProvider(index int, spec protocol.Context) plugin.ContextProvider {
	return plugin.ContextProvider{Name: spec.Name, Document: spec.Document, Provide: func(ctx context.Context, caller plugin.Caller, query string) (added string, err error) {
		err = p.call(ctx, "context.provide", forCaller{Context: index, Caller: caller, Query: query}, &added)
		return added, err
	}}
}

func (p *Plugin) declareSkill(api plugin.API, spec skillSpec) {
	var err error
	if root := p.options.Hello.RootDir; spec.Zip != nil {
		spec.Dir = ""
		spec.Files, err = zip.NewReader(bytes.NewReader(spec.Zip), int64(len(spec.Zip)))
	} else if spec.Dir, err = home.Resolve(root, spec.Dir); err == nil {
		// The gateway must not read for it a folder that is not its own.
		if spec.Dir = home.RealPath(spec.Dir); !home.Contains(root, spec.Dir) {
			err = fmt.Errorf("%s is outside the plugin's folder", spec.Dir)
		}
	}
	if err != nil {
		api.Fault(fmt.Sprintf("skill %s was dropped: %v", spec.Name, err))
		return
	}
	api.RegisterSkill(spec.Skill)
}

func (p *Plugin) command(spec protocol.Command) plugin.Command {
	return plugin.Command{
		Name: spec.Name, Description: spec.Description, AcceptsArgs: spec.AcceptsArgs, Public: spec.Public,
		Run: func(ctx context.Context, call plugin.CommandCall) (reply plugin.Reply, err error) {
			err = p.call(ctx, "command.run", commandParams{call, spec.Name}, &reply)
			return reply, err
		},
	}
}

func (p *Plugin) method(spec protocol.Method) plugin.Method {
	return plugin.Method{Name: spec.Name, Scope: spec.Scope, Run: func(ctx context.Context, params json.RawMessage) (any, error) {
		var answer protocol.MethodAnswer[plugin.MethodError]
		if err := p.call(ctx, "method.call", protocol.MethodCall{Name: spec.Name, Params: params}, &answer); err != nil {
			return nil, err
		}
		if !answer.OK {
			answer.Error.Payload = answer.Payload
			return nil, &answer.Error
		}
		return answer.Payload, nil
	}}
}
