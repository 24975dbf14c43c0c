// The hooks of `api.on`.

import type { HookChange, HookEvent, Message } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";
import type { Backend } from "./backend.ts";
import { showSubagentEnd } from "./subagents.ts";

type Fields = Record<string, unknown>;

/** How one of OpenClaw's hooks maps onto an event of the gateway's. */
export interface Mapping {
  event: string;
  /** Makes the handler's event, or gives undefined if this one is not for it. */
  show(event: HookEvent, backend: Backend): Fields | undefined;
  /** Reads what a handler returned, or did to its event. An observer has none. */
  apply?(result: Fields, event: HookEvent, shown: Fields): HookChange;
}

export const paragraphs = (...texts: unknown[]) =>
  texts.filter((text) => typeof text === "string" && text).join("\n\n");

const textOf = (message?: Message) => (message?.content ?? []).map((part) => part.text).join("\n");

const showTool = ({ tool, caller }: HookEvent) => ({
  toolName: tool?.name,
  params: tool?.args,
  toolCallId: tool?.callId,
  runId: caller.runId,
});

const showPrompt = ({ prompt, messages = [] }: HookEvent) => ({ prompt: prompt?.message, messages });

const showSession = ({ caller, messages = [] }: HookEvent) => ({
  sessionId: caller.sessionId,
  sessionKey: caller.sessionKey,
  messageCount: messages.length,
});

function showModel({ caller }: HookEvent, name = "") {
  const [provider, ...model] = name.split("/");
  return { runId: caller.runId, sessionId: caller.sessionId, provider, model: model.join("/") };
}

function guardTool({ block, blockReason, requireApproval, params }: Fields): HookChange {
  if (block) return { block: stringOr(blockReason) || "no reason was given" };
  const why = isRecord(requireApproval) ? [requireApproval.title, requireApproval.description] : [];
  const ask = requireApproval ? why.filter(Boolean).join(": ") || "a hook asked for it" : undefined;
  return { args: params ?? undefined, ask };
}

function rewriteStored({ block, message }: Fields): HookChange {
  if (block) return { content: [{ type: "text", text: "[left out by a hook]" }] };
  const content = isRecord(message) ? message.content : undefined;
  return { content: typeof content === "string" ? [{ type: "text", text: content }] : content };
}

function overrideModel({ modelOverride, providerOverride }: Fields, { prompt }: HookEvent): HookChange {
  const [provider, ...rest] = (prompt?.model ?? "").split("/");
  const model = stringOr(modelOverride, rest.join("/"));
  if (providerOverride) return { model: `${providerOverride}/${model}` };
  return modelOverride ? { model: model.includes("/") ? model : `${provider}/${model}` } : {};
}

export const mappings = {
  before_tool_call: { event: "before_tool_call", show: showTool, apply: guardTool },
  after_tool_call: {
    event: "after_tool_call",
    show: (event) => {
      const { result, error, durationMs = 0 } = event.tool ?? {};
      return { ...showTool(event), result: error ? undefined : result, error, durationMs };
    },
  },
  before_prompt_build: {
    event: "before_prompt_build",
    show: showPrompt,
    apply: (result, { prompt }) => ({
      system: paragraphs(
        result.prependSystemContext,
        result.systemPrompt ?? prompt?.system,
        result.appendSystemContext,
      ),
      context: paragraphs(prompt?.context, result.prependContext, result.appendContext),
      tools: Array.isArray(result.toolsAllow) ? result.toolsAllow.map(String) : undefined,
    }),
  },
  before_agent_start: {
    event: "before_prompt_build",
    show: showPrompt,
    apply: (result, { prompt }) => ({ context: paragraphs(prompt?.context, result.prependContext) }),
  },
  before_model_resolve: { event: "before_prompt_build", show: showPrompt, apply: overrideModel },
  before_dispatch: {
    event: "message:dispatching",
    show: ({ text, caller, handled }) =>
      handled
        ? undefined
        : { content: text, channel: caller.channel, sessionKey: caller.sessionKey, senderId: caller.senderId },
    apply: ({ handled, text }) => (handled ? { handled: true, text: stringOr(text) } : {}),
  },
  agent_end: {
    event: "agent:end",
    show: ({ messages = [], error, durationMs = 0, caller }) => ({
      messages,
      success: !error,
      error,
      durationMs,
      runId: caller.runId,
    }),
  },
  subagent_ended: { event: "subagent:end", show: showSubagentEnd },
  message_received: {
    event: "message:received",
    show: ({ caller, text }) => ({ from: caller.senderId, content: text ?? "", timestamp: Date.now() }),
  },
  message_sending: {
    event: "message:sending",
    show: ({ caller, text }) => (text ? { to: caller.senderId, content: text } : undefined),
    apply: ({ cancel, content }, { text }) => ({ text: cancel ? "" : stringOr(content, text) }),
  },
  message_sent: {
    event: "message:sent",
    show: ({ caller, text }) => ({ to: caller.senderId, content: text, success: true }),
  },
  before_message_write: { event: "message:storing", show: ({ message }) => ({ message }), apply: rewriteStored },
  tool_result_persist: {
    event: "message:storing",
    show: ({ message }) =>
      message?.role === "toolResult"
        ? { message, toolName: message.toolName, toolCallId: message.toolCallId }
        : undefined,
    apply: ({ message }) => rewriteStored({ message }),
  },
  session_start: { event: "session:start", show: showSession },
  session_end: { event: "session:end", show: (event) => ({ ...showSession(event), reason: "new" }) },
  before_reset: { event: "session:end", show: ({ messages = [] }) => ({ messages, reason: "new" }) },
  before_compaction: {
    event: "compaction:start",
    show: ({ messages = [] }) => ({ messages, messageCount: messages.length }),
  },
  after_compaction: {
    event: "compaction:end",
    show: ({ messages = [], count }) => ({ messageCount: messages.length, compactedCount: count }),
  },
  llm_input: {
    event: "llm:input",
    show: (event) => {
      const { model, system, messages = [] } = event.request ?? {};
      const prompt = textOf(messages.findLast((message) => message.role === "user"));
      return { ...showModel(event, model), systemPrompt: system, prompt, historyMessages: messages };
    },
  },
  llm_output: {
    event: "llm:output",
    show: (event) => {
      const { message, usage } = event.reply ?? {};
      return { ...showModel(event, message?.model), assistantTexts: [textOf(message)].filter(Boolean), usage };
    },
  },
  gateway_start: {
    event: "gateway:start",
    show: (_, { config }) => ({ port: Reflect.get(Object(config.read().gateway), "port") }),
  },
  gateway_stop: { event: "gateway:stop", show: () => ({}) },
} satisfies Record<string, Mapping>;
