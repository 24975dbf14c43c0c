// The events of `api.registerHook` and of HOOK.md folders, OpenClaw's older hook system.

import type { HookChange, HookEvent } from "../protocol.ts";
import { type Mapping, paragraphs } from "./typed-hooks.ts";

interface BootstrapFile {
  name?: string;
  path?: string;
  content?: string;
  missing?: boolean;
}

/** Names an event "type:action", and gives it the context that `details` makes, unless that is undefined. */
function named(event: string, name: string, details: (event: HookEvent) => object | undefined): Mapping {
  return {
    event,
    show(given, { config }) {
      const { caller } = given;
      const context = details(given);
      const [type, action = given.text] = name.split(/:(.*)/);
      const common = {
        cfg: config.read(),
        agentId: caller.agentId,
        workspaceDir: caller.workspace,
        sessionKey: caller.sessionKey,
      };
      return (
        context && {
          type,
          action,
          sessionKey: caller.sessionKey,
          timestamp: new Date(),
          messages: [],
          context: { ...common, ...context },
        }
      );
    },
  };
}

const command = (name: string): Mapping => ({
  ...named("command", name, ({ text, caller }) =>
    name === "command" || name === `command:${text}`
      ? { senderId: caller.senderId, commandSource: caller.channel }
      : undefined,
  ),
  // What it takes out of `messages` counts as sent.
  apply: (_, { prompt }, { messages }) =>
    prompt?.message || !Array.isArray(messages)
      ? {}
      : { context: paragraphs(prompt?.context, ...messages.splice(0).map(String)) },
});

const restarting = "gateway restarting";

const shutdown = ({ text }: HookEvent) => ({ reason: text, restartExpectedMs: text === restarting ? 0 : null });

function bootstrapFiles({ prompt, caller }: HookEvent) {
  const content = prompt?.instructions;
  return { bootstrapFiles: [{ name: "AGENTS.md", path: `${caller.workspace}/AGENTS.md`, content, missing: !content }] };
}

/** Puts the files, as the handler left them, where the workspace's instructions stood. */
function applyBootstrap(_: unknown, { prompt }: HookEvent, shown: Record<string, unknown>): HookChange {
  const { system = "", instructions } = prompt ?? {};
  const files = (shown.context as { bootstrapFiles: BootstrapFile[] }).bootstrapFiles;
  const text = paragraphs(...files.map((file) => file.content));
  if (text === (instructions ?? "")) return {};
  return {
    system:
      instructions && system.includes(instructions)
        ? system.replace(instructions, () => text)
        : paragraphs(system, text),
  };
}

export const mappings: Record<string, Mapping> = {
  command: command("command"),
  "command:new": command("command:new"),
  "command:reset": command("command:reset"),
  "command:stop": command("command:stop"),
  "agent:bootstrap": { ...named("before_prompt_build", "agent:bootstrap", bootstrapFiles), apply: applyBootstrap },
  "gateway:startup": named("gateway:start", "gateway:startup", () => ({})),
  "gateway:shutdown": named("gateway:stop", "gateway:shutdown", shutdown),
  "gateway:pre-restart": named("gateway:stop", "gateway:pre-restart", (event) =>
    event.text === restarting ? shutdown(event) : undefined,
  ),
  "session:compact:before": named("compaction:start", "session:compact:before", ({ caller, messages }) => ({
    sessionId: caller.sessionId,
    messageCount: messages?.length ?? 0,
  })),
  "session:compact:after": named("compaction:end", "session:compact:after", ({ caller, count }) => ({
    sessionId: caller.sessionId,
    compactedCount: count,
  })),
  "message:received": named("message:received", "message:received", ({ caller, text }) => ({
    from: caller.senderId,
    content: text,
    channelId: caller.channel,
  })),
  "message:preprocessed": named("message:received", "message:preprocessed", ({ caller, text }) => ({
    from: caller.senderId,
    senderId: caller.senderId,
    body: text,
    bodyForAgent: text,
    channelId: caller.channel,
  })),
  "message:sent": named("message:sent", "message:sent", ({ caller, text }) => ({
    to: caller.senderId,
    content: text,
    channelId: caller.channel,
    success: true,
  })),
};
