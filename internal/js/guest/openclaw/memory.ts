// What the memory plugin adds to the system prompt.

import { isRecord } from "../values.ts";
import type { Backend } from "./backend.ts";
import type { Hooks } from "./hooks.ts";
import { paragraphs } from "./typed-hooks.ts";

export function addCapability(backend: Backend, hooks: Hooks, capability: unknown): void {
  if (!isRecord(capability)) {
    backend.fault("the memory capability was dropped: it needs to be an object");
    return;
  }
  for (const [member, value] of Object.entries(capability)) {
    if (value === undefined) continue;
    if (member === "promptBuilder") addPromptSection(backend, hooks, value);
    else backend.warn(`a memory capability's ${member} is not supported, so it will never be used`);
  }
}

export function addPromptSection({ fault }: Backend, hooks: Hooks, builder: unknown): void {
  const drop = (why: string) => fault(`a memory prompt section was dropped: ${why}`);
  if (typeof builder !== "function") drop("it needs a builder function");
  else if (hooks.specs.some(({ event }) => event === "memory:prompt")) drop("only a plugin's first one is used");
  else
    hooks.attach("registerMemoryPromptSection", "memory:prompt", async ({ caller, prompt, toolNames }) => {
      const { agentId, sessionKey } = caller;
      const lines: unknown = await builder({
        availableTools: new Set(toolNames),
        agentId,
        agentSessionKey: sessionKey,
      });
      if (!Array.isArray(lines)) throw new Error("the builder returned no list of lines");
      return { system: paragraphs(prompt?.system, lines.join("\n").trim()) };
    });
}
