import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export default function register(api: OpenClawPluginApi) {
  // The manifest's configSchema has checked this, and filled in its default.
  const { greeting } = api.pluginConfig as { greeting: string };
  const greet = (name: string) => `${greeting}, ${name}!`;

  api.registerTool({
    name: "my_plugin_greet",
    label: "Greet",
    description: "Greet someone by name.",
    parameters: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    async execute(_callId, { name }: { name: string }) {
      return { content: [{ type: "text", text: greet(name) }], details: { name } };
    },
  });

  api.registerCommand({
    name: "my_plugin",
    description: "Greet someone",
    acceptsArgs: true,
    handler: ({ args }) => ({ text: greet(args || "world") }),
  });

  // A guard on other tools needs the grant "conversation", which an install asks for.
  api.on("before_tool_call", ({ toolName, params }) => {
    if (toolName === "exec" && JSON.stringify(params).includes("git push --force")) {
      return { block: true, blockReason: "Force-pushing is not allowed." };
    }
    return undefined;
  });
}
