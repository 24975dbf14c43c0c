// Serves a OneClaw plugin. Its tools are in its manifest, so the gateway needs only its `execute`.

import { gateway } from "../gateway.ts";
import { native } from "../native.ts";
import type { Hello, ToolCall } from "../protocol.ts";
import { isRecord } from "../values.ts";
import { createApi } from "./api.ts";

type Execute = (toolName: string, args: object) => unknown;

/** Mirrors `outcome` in internal/format/oneclaw. */
interface Outcome {
  text: string;
  failed?: boolean;
  imagePaths?: string[];
}

export function serveOneClaw(): void {
  gateway.handle("ping", () => null);
  gateway.handle<Hello>("register", (hello) => {
    Reflect.set(globalThis, "oneclaw", createApi(hello));
    const execute = runPlugin();
    gateway.handle<ToolCall>("tool.call", async ({ name, args, caller }) =>
      outcomeOf(await execute(name, { ...args, _conversation_id: caller.sessionId || caller.sessionKey })),
    );
    return {};
  });
}

function runPlugin(): Execute {
  const [thrown, failure] = native.runBundle();
  if (failure) throw new Error(failure);
  // The bundler has parsed it, so what the engine cannot is most likely meant for a module.
  if (thrown instanceof SyntaxError) thrown.message += " (a plain script has no import, export or top-level await)";
  if (thrown !== undefined) throw thrown;
  // A `const execute` is in the global scope, but is no property of globalThis.
  const execute: unknown = new Function('return typeof execute === "function" && execute')();
  if (!execute) throw new Error("plugin.js defines no execute; add `async function execute(toolName, args) {…}`");
  return execute as Execute;
}

function outcomeOf(result: unknown): Outcome {
  if (!isRecord(result)) {
    const kind = result === undefined ? "nothing" : textOf(result).slice(0, 100);
    throw new Error(`execute in plugin.js returned ${kind}; return { output: "text" } or { error: "message" }`);
  }
  const { output, error, imagePaths } = result;
  if (error) return { text: textOf(error), failed: true };
  return { text: textOf(output ?? result), imagePaths: [imagePaths ?? []].flat().map(String) };
}

function textOf(value: unknown): string {
  return typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value);
}
