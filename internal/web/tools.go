package web

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
)

func (v *visit) tools() []host.Offer {
	return call[api.ToolList](v, "tools.list", api.ToolParams{All: true}).Tools
}

func toolsPage(v *visit) templ.Component {
	tools := slices.DeleteFunc(v.tools(), func(tool host.Offer) bool { return !v.matches(tool.Name, tool.Plugin, tool.Description) })
	return toolsView(v, v.frame("Tools", "tools", 0), tools)
}

func (v *visit) tool() (host.Offer, []field) {
	for _, tool := range v.tools() {
		if tool.Name == v.PathValue("name") {
			return tool, formSource{Form: api.Form{Schema: tool.Schema}, showsSecrets: true}.fields()
		}
	}
	v.fail("no loaded plugin has the tool %s", v.PathValue("name"))
	return host.Offer{}, nil
}

func toolPage(v *visit) templ.Component {
	tool, fields := v.tool()
	return toolView(v.frame(tool.Name, "tools", 0), tool, fields)
}

// parseObject reads a JSON5 object that may have been left empty.
func (v *visit) parseObject(name string) config.Tree {
	tree, err := config.Parse("the JSON", []byte(cmp.Or(v.text(name), "{}")))
	if err != nil {
		v.fail("%w", err)
	}
	return tree
}

func tryTool(v *visit) outcome {
	tool, fields := v.tool()
	args := v.parseObject("args")
	for _, f := range inputs(fields) {
		if typed := f.typed(v.Form[f.name()]); typed != "" && (f.edited(v.Form) || f.required) {
			value, err := config.ParseValue([]byte(typed))
			args = config.With(args, pick[any](err == nil, value, typed), strings.Split(f.key, ".")...)
		}
	}
	began := time.Now()
	invocation := call[api.Invocation](v, "tools.invoke", api.ToolParams{Name: tool.Name, Args: json.RawMessage(toJSON(args))})
	return outcome{Output: v.html(resultView(invocation.Result, time.Since(began))), Field: v.blame(fields, "arguments.")}
}
