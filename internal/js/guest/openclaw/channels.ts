import { describe } from "../peer.ts";
import type { ChannelMessage, ChannelSpec } from "../protocol.ts";
import { isRecord } from "../values.ts";
import type { Backend } from "./backend.ts";

type Config = Record<string, unknown>;

export interface Channel {
  id: string;
  meta?: { aliases?: string[] };
  config?: {
    listAccountIds?(config: Config): string[];
    resolveAccount?(config: Config, accountId: string): unknown;
    defaultAccountId?(config: Config): string;
    isConfigured?(account: unknown, config: Config): unknown;
  };
  gateway?: { startAccount?(context: object): unknown; stopAccount?(context: object): unknown };
  outbound?: {
    textChunkLimit?: number;
    chunker?(text: string, limit: number): string[];
    sendText?(message: object): unknown;
  };
}

// An account that fails is started again, after a wait that doubles.
const firstWait = 5_000;
const longestWait = 300_000;

interface Running {
  controller: AbortController;
  contexts: object[];
}

export class Channels {
  readonly #byId = new Map<string, Channel>();
  readonly #running = new Map<string, Running>();
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  add(given: Channel | { plugin: Channel }): void {
    const channel = isRecord(given) && "plugin" in given ? (given.plugin as Channel) : (given as Channel);
    if (typeof channel?.id !== "string")
      this.#backend.fault("registerChannel needs a channel with an id; it was dropped");
    else this.#byId.set(channel.id, channel);
  }

  get specs(): ChannelSpec[] {
    const sections = this.#backend.hello.hostConfig.channels;
    return [...this.#byId.values()].map(({ id, meta }) => ({
      id,
      aliases: (meta?.aliases ?? []).map(String),
      configured: isRecord(sections) && isRecord(sections[id]) && sections[id].enabled !== false,
    }));
  }

  /** Picks the channel that an inbound message is on, which a plugin with only one need not name. */
  identify(...names: unknown[]): string {
    const ids = [...this.#byId.keys()];
    return ids.find((id) => names.includes(id)) ?? ids[0] ?? "";
  }

  async start(id: string): Promise<void> {
    const channel = this.#byId.get(id);
    const cfg = this.#backend.config.read();
    const running: Running = { controller: new AbortController(), contexts: [] };
    this.#running.set(id, running);
    for (const accountId of channel?.config?.listAccountIds?.(cfg) ?? []) {
      const account = channel?.config?.resolveAccount?.(cfg, accountId);
      if (isRecord(account) && account.enabled === false) continue;
      if ((await channel?.config?.isConfigured?.(account, cfg)) === false) {
        this.#backend.warn(
          `account ${accountId} of channel ${id} is not started, as channels.${id} lacks its settings`,
        );
        continue;
      }
      const context = this.#accountContext(cfg, accountId, account, running.controller.signal);
      running.contexts.push(context);
      void this.#keepRunning(`account ${accountId} of channel ${id}`, running.controller.signal, () =>
        channel?.gateway?.startAccount?.(context),
      );
    }
  }

  #accountContext(cfg: Config, accountId: string, account: unknown, abortSignal: AbortSignal): object {
    const { logger } = this.#backend;
    let status: object = { accountId, running: true };
    const exit = (code: number) => {
      throw new Error(`the account exited with code ${code}`);
    };
    const setStatus = (next: object) => {
      status = { ...status, ...next };
    };
    const runtime = { log: logger.info, error: logger.error, exit };
    return { cfg, accountId, account, abortSignal, runtime, log: logger, getStatus: () => status, setStatus };
  }

  /** A start that returns has left its connection running, as plugins for Clawdbot do. Only a failure is tried again. */
  async #keepRunning(what: string, signal: AbortSignal, start: () => unknown): Promise<void> {
    for (let wait = firstWait; !signal.aborted; wait = Math.min(wait * 2, longestWait)) {
      try {
        const handle = await start();
        if (isRecord(handle) && typeof handle.stop === "function") {
          signal.addEventListener("abort", () => (handle.stop as () => void).call(handle));
        }
        return;
      } catch (thrown) {
        if (!signal.aborted) this.#backend.warn(`${what} failed, and will be started again: ${describe(thrown)}`);
      }
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }

  async stop(id: string): Promise<void> {
    const running = this.#running.get(id);
    this.#running.delete(id);
    running?.controller.abort();
    for (const context of running?.contexts ?? []) await this.#byId.get(id)?.gateway?.stopAccount?.(context);
  }

  async send({ channel: id, accountId: from, peerId, text }: ChannelMessage): Promise<void> {
    const { outbound, config } = this.#byId.get(id) ?? {};
    if (!outbound?.sendText) throw new Error(`the channel ${id} cannot send text`);
    const cfg = this.#backend.config.read();
    const accountId = from ?? config?.defaultAccountId?.(cfg) ?? config?.listAccountIds?.(cfg)[0];
    const limit = outbound.textChunkLimit ?? text.length;
    for (const chunk of outbound.chunker?.(text, limit) ?? chunkText(text, limit)) {
      const sent = await outbound.sendText({ cfg, to: peerId, target: peerId, text: chunk, accountId });
      if (isRecord(sent) && sent.ok === false) throw new Error(describe(sent.error ?? "the channel refused it"));
    }
  }
}

/** Splits at a line end or a space where it can, and never inside a character. */
export function chunkText(text: string, limit: number): string[] {
  const chunks = [];
  let rest = text;
  while (limit > 1 && rest.length > limit) {
    const head = rest.slice(0, limit).replace(/[\ud800-\udbff]$/, "");
    const end = [head.lastIndexOf("\n"), head.lastIndexOf(" ")].find((at) => at > limit / 2) ?? head.length;
    chunks.push(rest.slice(0, end));
    rest = rest.slice(end).replace(/^[\n ]/, "");
  }
  return rest ? [...chunks, rest] : chunks;
}
