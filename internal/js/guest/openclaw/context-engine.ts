// The engine of `api.registerContextEngine`.

import type { Caller, HookChange, HookEvent } from "../protocol.ts";
import { isRecord } from "../values.ts";
import { fromAgentMessages, toAgentMessage } from "./agent-messages.ts";
import type { Backend } from "./backend.ts";
import type { Hooks } from "./hooks.ts";
import { paragraphs } from "./typed-hooks.ts";

type Member = (params: Record<string, unknown>) => unknown;

interface ContextEngine {
  assemble: Member;
  bootstrap?: Member;
  compact?: Member;
  afterTurn?: Member;
  ingestBatch?: Member;
  ingest?: Member;
}

export type EngineFactory = (context: { config: unknown; workspaceDir?: string }) => unknown;

const hookName = "registerContextEngine";
const neverCalled = ["maintain", "commitTurn", "prepareSubagentSpawn", "onSubagentEnded", "dispose"];
/** How many bootstrapped conversations are remembered. A forgotten one is bootstrapped again, as after a restart. */
const maxSessions = 10_000;

export function addContextEngine(backend: Backend, hooks: Hooks, id: string, factory: EngineFactory): void {
  const drop = (why: string) => backend.fault(`the context engine ${JSON.stringify(id)} was dropped: ${why}`);
  if (typeof factory !== "function") drop("it needs an id and a factory function");
  else if (hooks.specs.some(({ event }) => event === "context:assemble")) drop("only a plugin's first one runs");
  else {
    const driver = new Driver(backend, factory);
    hooks.attach(hookName, "context:assemble", (event) => driver.assemble(event));
    hooks.attach(hookName, "context:ingest", (event) => driver.ingest(event));
  }
}

const sessionOf = ({ sessionId, sessionKey, agentId }: Caller) => ({ sessionId, sessionKey, agentId, sessionFile: "" });

/** Takes an engine through each turn. */
class Driver {
  readonly #backend: Backend;
  readonly #factory: EngineFactory;
  readonly #bootstrapped = new Set<string | undefined>();
  #engine?: Promise<ContextEngine>;

  constructor(backend: Backend, factory: EngineFactory) {
    this.#backend = backend;
    this.#factory = factory;
  }

  async assemble(event: HookEvent): Promise<HookChange> {
    const engine = await this.#engineFor(event.caller);
    let assembly = await assembleOnce(engine, event);
    if (assembly.tokens > (event.tokenBudget ?? 0) && (await this.#compact(engine, event, assembly.tokens)))
      assembly = await assembleOnce(engine, event);
    const messages = fromAgentMessages(assembly.messages);
    // While the history is the gateway's own, a summary of it can be kept for later turns.
    const own = fromAgentMessages((event.messages ?? []).map(toAgentMessage));
    return {
      system: paragraphs(event.prompt?.system, assembly.addition),
      messages: JSON.stringify(messages) === JSON.stringify(own) ? undefined : messages,
    };
  }

  async ingest({ caller, messages: stored = [], count = 0 }: HookEvent): Promise<HookChange> {
    const engine = await this.#engineFor(caller);
    const session = sessionOf(caller);
    const messages = stored.map(toAgentMessage);
    // As in OpenClaw, an engine hears of a turn in one way only.
    if (engine.afterTurn) await engine.afterTurn({ ...session, messages, prePromptMessageCount: count });
    else if (engine.ingestBatch) await engine.ingestBatch({ ...session, messages: messages.slice(count) });
    else for (const message of messages.slice(count)) await engine.ingest?.({ ...session, message });
    return {};
  }

  /** A failure leaves the assembly as it was, for the gateway to summarize. */
  async #compact(engine: ContextEngine, { caller, tokenBudget }: HookEvent, currentTokenCount: number) {
    try {
      const params = { ...sessionOf(caller), tokenBudget, currentTokenCount, compactionTarget: "budget" };
      const result = await engine.compact?.(params);
      if (isRecord(result) && result.ok === false) throw new Error(String(result.reason ?? "no reason was given"));
      return isRecord(result) && Boolean(result.compacted);
    } catch (error) {
      this.#backend.warn(`the context engine's compact failed: ${error}`);
      return false;
    }
  }

  async #engineFor(caller: Caller): Promise<ContextEngine> {
    this.#engine ??= this.#create(caller).catch((error) => {
      this.#engine = undefined; // The next turn tries again.
      throw error;
    });
    const engine = await this.#engine;
    if (engine.bootstrap && !this.#bootstrapped.has(caller.sessionId)) {
      await engine.bootstrap(sessionOf(caller));
      if (this.#bootstrapped.size >= maxSessions) this.#bootstrapped.clear();
      this.#bootstrapped.add(caller.sessionId);
    }
    return engine;
  }

  async #create({ workspace }: Caller): Promise<ContextEngine> {
    const { config, warn } = this.#backend;
    const engine = await this.#factory({ config: config.read(), workspaceDir: workspace });
    if (!isEngine(engine)) throw new Error("the factory returned no engine with an assemble function");
    for (const member of neverCalled) {
      if (Reflect.get(engine, member)) warn(`a context engine's ${member} is not supported, so it will never run`);
    }
    return engine;
  }
}

const isEngine = (value: unknown): value is ContextEngine => isRecord(value) && typeof value.assemble === "function";

async function assembleOnce(
  engine: ContextEngine,
  { caller, messages = [], prompt, tokenBudget, toolNames }: HookEvent,
) {
  const result = await engine.assemble({
    ...sessionOf(caller),
    messages: messages.map(toAgentMessage),
    tokenBudget,
    availableTools: new Set(toolNames),
    model: prompt?.model?.replace(/^[^/]*\//, ""),
    prompt: prompt?.message,
  });
  if (!isRecord(result) || !Array.isArray(result.messages)) throw new Error("assemble returned no list of messages");
  return { messages: result.messages, tokens: Number(result.estimatedTokens), addition: result.systemPromptAddition };
}
