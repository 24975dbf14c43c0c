// `api.runtime.channel`: what a channel calls when a message comes in. The
// gateway admits the sender and picks the conversation, so the routes and
// session keys made here are only for the plugin's own bookkeeping.

import type { ChannelMessage } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";
import type { Backend } from "./backend.ts";
import { type Channels, chunkText } from "./channels.ts";
import { stateDir } from "./services.ts";

type Fields = Record<string, unknown>;

interface Route {
  agentId?: string;
  channel?: string;
  accountId?: string;
  peer?: { kind?: string; id?: string };
}

interface Delivery {
  deliver(payload: { text: string }, info: { kind: string }): unknown;
  onError?(error: unknown, info: { kind: string }): void;
}

interface Dispatcher {
  sendFinalReply(payload: { text: string }): unknown;
  waitForIdle?(): unknown;
}

const final = { kind: "final" };
const usualChunkLimit = 4000;

const firstText = (...values: unknown[]) => String(values.find((value) => value != null && value !== "") ?? "");

function sessionKey({ agentId = "main", channel, peer }: Route): string {
  return ["agent", agentId, channel, peer?.kind === "dm" ? "direct" : peer?.kind, peer?.id].join(":");
}

function envelope({ channel, from, body }: Fields): string {
  return `[${[channel, from].filter(Boolean).join(" ")}] ${body}`;
}

function createDispatcher({ deliver, onError }: Delivery) {
  let delivering: Promise<unknown> = Promise.resolve();
  const queue = (kind: string) => (payload: { text: string }) => {
    delivering = delivering.then(() => deliver(payload, { kind })).catch((error) => onError?.(error, { kind }));
    return true;
  };
  return { sendFinalReply: queue("final"), sendBlockReply: queue("block"), waitForIdle: () => delivering };
}

export function channelRuntime(backend: Backend, channels: Channels) {
  const lastSeen = new Map<unknown, number>();

  async function dispatch(ctx: Fields, dispatcher: Dispatcher) {
    if (ctx.MediaPath ?? ctx.MediaUrl) backend.warn("a message's attachment was left out, as they are not supported");
    const inGroup = ctx.ChatType === "group" || ctx.ChatType === "channel";
    const message: ChannelMessage = {
      channel: channels.identify(ctx.OriginatingChannel, ctx.Provider, ctx.Surface),
      accountId: stringOr(ctx.AccountId),
      peerId: firstText(ctx.SenderId, ctx.From),
      text: firstText(ctx.BodyForAgent, ctx.RawBody, ctx.CommandBody, ctx.Body),
      id: firstText(ctx.MessageSidFull, ctx.MessageSid),
      peerName: stringOr(ctx.SenderName),
      groupId: inGroup ? firstText(ctx.OriginatingTo, ctx.To, ctx.From, "group") : "",
      threadId: firstText(ctx.MessageThreadId),
      // A channel that does not say has passed on only what is meant for the agent.
      mentioned: ctx.WasMentioned !== false,
    };
    const text = await backend.gateway.call<string>("channel.receive", message).result;
    if (text) await dispatcher.sendFinalReply({ text });
    await dispatcher.waitForIdle?.();
    return { queuedFinal: Boolean(text), counts: { tool: 0, block: 0, final: text ? 1 : 0 } };
  }

  const sender = (channel: string) => async (peerId: unknown, text: string) => {
    await backend.gateway.call("gateway.send", { channel, peerId: String(peerId), text }).result;
    return { channel };
  };

  return {
    routing: {
      buildAgentSessionKey: sessionKey,
      resolveAgentRoute({ channel, accountId = "default", peer }: Route) {
        const agentId = backend.hello.sampleCaller.agentId;
        const keys = { sessionKey: sessionKey({ agentId, channel, peer }), mainSessionKey: `agent:${agentId}:main` };
        return { agentId, channel, accountId, matchedBy: "default", ...keys };
      },
    },
    session: {
      resolveStorePath: () => `${stateDir(backend)}/sessions.json`,
      readSessionUpdatedAt: ({ sessionKey }: Fields) => lastSeen.get(sessionKey),
      async recordInboundSession({ sessionKey }: Fields) {
        if (lastSeen.size > 10_000) lastSeen.clear();
        lastSeen.set(sessionKey, Date.now());
      },
    },
    reply: {
      finalizeInboundContext: (ctx: Fields) => ({ CommandBody: ctx.RawBody ?? ctx.Body, ...ctx }),
      resolveEnvelopeFormatOptions: () => ({}),
      formatAgentEnvelope: envelope,
      formatInboundEnvelope: envelope,
      resolveHumanDelayConfig: () => undefined,
      createReplyDispatcherWithTyping: (delivery: Delivery) => ({
        dispatcher: createDispatcher(delivery),
        replyOptions: {},
        markDispatchIdle() {},
      }),
      dispatchReplyFromConfig: ({ ctx, dispatcher }: { ctx: Fields; dispatcher: Dispatcher }) =>
        dispatch(ctx, dispatcher),
      async dispatchReplyWithBufferedBlockDispatcher(call: { ctx: Fields; dispatcherOptions: Delivery }) {
        try {
          return await dispatch(call.ctx, createDispatcher(call.dispatcherOptions));
        } catch (error) {
          call.dispatcherOptions.onError?.(error, final);
          throw error;
        }
      },
    },
    // The gateway checks each command's sender itself, whatever a channel concludes.
    commands: {
      shouldComputeCommandAuthorized: (text: unknown) => stringOr(text).trimStart().startsWith("/"),
      resolveCommandAuthorizedFromAuthorizers: ({ authorizers }: { authorizers: unknown[] }) =>
        authorizers.some((authorizer) => isRecord(authorizer) && authorizer.configured && authorizer.allowed),
    },
    // Chela's own pairings are not shown, so a channel that checks senders itself admits only its `allowFrom`.
    pairing: { readAllowFromStore: async () => [] },
    text: {
      chunkText,
      chunkMarkdownText: chunkText,
      chunkTextWithMode: chunkText,
      chunkMarkdownTextWithMode: chunkText,
      resolveChunkMode: () => "length",
      resolveTextChunkLimit(
        _config: unknown,
        channel: unknown,
        _account: unknown,
        options?: { fallbackLimit?: number },
      ) {
        const sections = backend.config.read().channels;
        const section = isRecord(sections) ? sections[channels.identify(channel)] : undefined;
        return (isRecord(section) && Number(section.textChunkLimit)) || (options?.fallbackLimit ?? usualChunkLimit);
      },
      // In the mode "off", tables stay as they are written.
      resolveMarkdownTableMode: () => "off",
      convertMarkdownTables: (text: string) => text,
    },
    telegram: { sendMessageTelegram: sender("telegram") },
    slack: { sendMessageSlack: sender("slack") },
    discord: { sendMessageDiscord: sender("discord") },
    signal: { sendMessageSignal: sender("signal") },
    whatsapp: { sendMessageWhatsApp: sender("whatsapp") },
  };
}
