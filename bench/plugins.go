package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A testPlugin is a small OpenClaw plugin with one tool. No two have the same code, so none profits from another's cache.
type testPlugin struct {
	number int
	// revision changes what the tool answers.
	revision int
}

func (p testPlugin) id() string   { return fmt.Sprintf("scale-%03d", p.number) }
func (p testPlugin) tool() string { return fmt.Sprintf("scale_%03d", p.number) }

// answer is what the tool must return for a value.
func (p testPlugin) answer(value int) string {
	return fmt.Sprintf("revision %d: %d", p.revision, value*(p.number+2))
}

// reply is how a turn that ordered the tool must end.
func (p testPlugin) reply(value int) string { return "Result: " + p.answer(value) }

// order makes the scripted model call the tool.
func (p testPlugin) order(value int) string {
	return fmt.Sprintf(`call %s {"value":%d}`, p.tool(), value)
}

const manifestTemplate = `{
  "id": "@ID@",
  "name": "Scale by @FACTOR@",
  "activation": { "onStartup": true },
  "contracts": { "tools": ["@TOOL@"] },
  "configSchema": { "type": "object", "additionalProperties": false, "properties": {} }
}
`

const packageTemplate = `{ "name": "@ID@", "version": "1.0.0", "type": "module", "openclaw": { "extensions": ["./index.ts"] } }
`

const sourceTemplate = `interface Params {
  value: number;
  width?: number;
}

function scale({ value, width = 0 }: Params): string {
  return ("revision @REVISION@: " + value * @FACTOR@).padEnd(width, ".");
}

export default {
  id: "@ID@",
  name: "Scale by @FACTOR@",
  register(api: { registerTool(tool: unknown): void }) {
    api.registerTool({
      name: "@TOOL@",
      label: "Scale by @FACTOR@",
      description: "Multiply a number by @FACTOR@.",
      parameters: {
        type: "object",
        properties: { value: { type: "integer" }, width: { type: "integer", minimum: 0 } },
        required: ["value"],
      },
      async execute(_id: string, params: Params) {
        return { content: [{ type: "text", text: scale(params) }], details: {} };
      },
    });
  },
};
`

func (p testPlugin) write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(p.writeFile(dir, "openclaw.plugin.json", manifestTemplate), p.writeFile(dir, "package.json", packageTemplate), p.writeSource(dir))
}

func (p testPlugin) writeSource(dir string) error {
	return p.writeFile(dir, "index.ts", sourceTemplate)
}

func (p testPlugin) writeFile(dir, name, template string) error {
	fill := strings.NewReplacer("@ID@", p.id(), "@TOOL@", p.tool(), "@FACTOR@", fmt.Sprint(p.number+2), "@REVISION@", fmt.Sprint(p.revision))
	return os.WriteFile(filepath.Join(dir, name), []byte(fill.Replace(template)), 0o600)
}
