// Calls a tool with the official TypeScript client, and prints what came of it.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, token] = process.argv.slice(2);
const client = new Client({ name: "editor", version: "1" });
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
      })
    : new StdioClientTransport({ command: "chela", args: ["mcp"], env: process.env }),
);
const { tools } = await client.listTools();
const { prompts } = await client.listPrompts();
const result = await client.callTool({ name: "probe_echo", arguments: { text: "hi" } });
console.log(JSON.stringify({ tools, prompts, result }));
await client.close();
