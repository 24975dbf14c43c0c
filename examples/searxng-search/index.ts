import type { OpenClawPluginApi } from "openclaw/plugin-sdk";
import { type Hit, type Search, type Settings, search } from "./searxng.ts";

export default function register(api: OpenClawPluginApi) {
  const settings = api.pluginConfig as Settings;

  api.registerTool({
    name: "searxng_search",
    description: "Search the web. Gives the title, address and a snippet of each result.",
    parameters: {
      type: "object",
      required: ["query"],
      properties: {
        query: { type: "string", minLength: 1 },
        count: { type: "integer", minimum: 1, maximum: 20, description: "How many results to give." },
        recency: { type: "string", enum: ["day", "week", "month", "year"], description: "Leave out older pages." },
      },
    },
    async execute(_callId, wanted: Search, signal) {
      const hits = await search(settings, wanted, signal);
      return { content: [{ type: "text", text: describe(hits) }], details: { hits } };
    },
  });

  api.registerCommand({
    name: "search",
    description: "Search the web, with no model",
    acceptsArgs: true,
    async handler({ args }) {
      return { text: args ? describe(await search(settings, { query: args })) : "Usage: /search WORDS" };
    },
  });
}

function describe(hits: Hit[]): string {
  const entries = hits.map((hit, i) => `${i + 1}. ${hit.title}\n${hit.url}\n${hit.snippet}`.trim());
  return entries.join("\n\n") || "No results.";
}
