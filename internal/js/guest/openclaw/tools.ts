import { describe } from "../peer.ts";
import type { Caller, Part, ToolCall, ToolResult, ToolSpec } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";
import type { Backend } from "./backend.ts";
import type { HostConfig } from "./host-config.ts";

/** A tool has `parameters` and `execute`, or Clawdbot's `inputSchema` and `handler`. */
export interface Tool {
  name: string;
  label?: string;
  description?: string;
  ownerOnly?: boolean;
  parameters?: unknown;
  execute?(toolCallId: string, params: unknown, signal: AbortSignal, onUpdate: (partial: unknown) => void): unknown;
  inputSchema?: unknown;
  handler?(call: { params: unknown; context: ToolContext & { toolCallId: string; signal: AbortSignal } }): unknown;
}

type Made = Tool | Tool[] | null | undefined;

export type ToolFactory = (context: ToolContext) => Made | Promise<Made>;

export interface ToolOptions {
  name?: string;
  names?: string[];
  optional?: boolean;
}

type ToolContext = ReturnType<typeof toolContext>;

/** How many conversations' made tools are kept. Past that, a factory runs again. */
const maxConversations = 1024;

function toolContext(caller: Caller, config: HostConfig) {
  return {
    get config() {
      return config.read();
    },
    get runtimeConfig() {
      return config.read();
    },
    workspaceDir: caller.workspace,
    agentId: caller.agentId,
    sessionKey: caller.sessionKey,
    sessionId: caller.sessionId,
    messageChannel: caller.channel,
    agentAccountId: caller.accountId,
    requesterSenderId: caller.senderId,
    senderIsOwner: caller.owner === true,
    deliveryContext: { channel: caller.channel, to: caller.senderId, accountId: caller.accountId },
    sandboxed: false,
  };
}

export class Tools {
  readonly specs: ToolSpec[] = [];
  readonly #fixed = new Map<string, Tool>();
  readonly #factories: { make: ToolFactory; options: ToolOptions }[] = [];
  readonly #made = new Map<string, Tool[]>();
  readonly #config: HostConfig;
  readonly #report: Pick<Backend, "warn" | "fault">;

  constructor(backend: Backend) {
    this.#config = backend.config;
    this.#report = backend;
  }

  add(tool: Tool | ToolFactory, options: ToolOptions): void {
    if (typeof tool === "function") {
      this.#factories.push({ make: tool, options });
    } else if (this.#isUsable(tool)) {
      // The gateway drops the later of two tools with one name, and says so.
      if (!this.#fixed.has(tool.name)) this.#fixed.set(tool.name, tool);
      this.specs.push(specOf(tool, options));
    }
  }

  /** Names each factory's tools: as it declared them, or else by trying it. */
  async describeFactories(sample: Caller): Promise<{ names: string[] }[]> {
    const described = [];
    for (const { make, options } of this.#factories) {
      let names = options.names ?? (options.name ? [options.name] : undefined);
      try {
        names ??= (await this.#run(make, sample)).map((tool) => tool.name);
      } catch (thrown) {
        this.#report.warn(`a tool factory failed: ${describe(thrown)}`);
      }
      described.push({ names: names ?? [] });
    }
    return described;
  }

  async make(factory: number, caller: Caller): Promise<ToolSpec[]> {
    const options = this.#factories[factory]?.options ?? {};
    return (await this.#madeFor(factory, caller)).map((tool) => specOf(tool, options));
  }

  async call(call: ToolCall, signal: AbortSignal, onUpdate: (partial: unknown) => void): Promise<ToolResult> {
    const { id, name, args, caller, factory } = call;
    const tool =
      factory === undefined
        ? this.#fixed.get(name)
        : (await this.#madeFor(factory, caller)).find((made) => made.name === name);
    if (!tool) throw new Error(`the plugin no longer offers the tool ${name}`);
    if (tool.execute) return toResult(await tool.execute(id, args, signal, onUpdate));
    const context = Object.assign(toolContext(caller, this.#config), { toolCallId: id, signal });
    return toResult(await tool.handler?.({ params: args, context }));
  }

  async #madeFor(factory: number, caller: Caller): Promise<Tool[]> {
    const key = JSON.stringify([factory, { ...caller, runId: undefined }]);
    const make = this.#factories[factory]?.make;
    const tools = this.#made.get(key) ?? (make ? await this.#run(make, caller) : []);
    // A Map keeps insertion order, so the first key is the least recently used.
    this.#made.delete(key);
    this.#made.set(key, tools);
    if (this.#made.size > maxConversations * this.#factories.length) {
      const [oldest = key] = this.#made.keys();
      this.#made.delete(oldest);
    }
    return tools;
  }

  async #run(make: ToolFactory, caller: Caller): Promise<Tool[]> {
    const made = await make(toolContext(caller, this.#config));
    return [made].flat().filter((tool): tool is Tool => Boolean(tool) && this.#isUsable(tool));
  }

  #isUsable(tool: unknown): boolean {
    if (!isRecord(tool) || typeof tool.name !== "string") {
      this.#report.fault("registerTool was given a tool with no name, which was dropped");
      return false;
    }
    if (typeof (tool.execute ?? tool.handler) !== "function") {
      this.#report.fault(`tool ${tool.name} was dropped: it needs an execute(toolCallId, params) function`);
      return false;
    }
    const stray = Object.keys(tool).find((key) => key !== "outputSchema" && isSchema(tool[key]));
    if (stray && !(tool.parameters ?? tool.inputSchema)) {
      this.#report.warn(`tool ${tool.name} is offered with no arguments: rename its "${stray}" to "parameters"`);
    }
    return true;
  }
}

const isSchema = (value: unknown) => isRecord(value) && value.type === "object" && isRecord(value.properties);

function specOf(tool: Tool, options: ToolOptions): ToolSpec {
  return {
    name: tool.name,
    description: stringOr(tool.description, stringOr(tool.label)),
    schema: tool.parameters ?? tool.inputSchema ?? undefined,
    optional: options.optional === true,
    ownerOnly: tool.ownerOnly === true,
  };
}

/** Takes OpenClaw's `{content, details}` as it is, and shows the model anything else as JSON. */
function toResult(value: unknown): ToolResult {
  if (isRecord(value) && isPartList(value.content)) {
    return { content: value.content.map(toPart), details: value.details, isError: value.isError === true };
  }
  if (isPartList(value) && value.length > 0 && value.every((part) => part.type === "text" && "text" in part)) {
    return { content: value.map(toPart) };
  }
  if (typeof value === "string") return { content: [{ type: "text", text: value }] };
  return { content: [{ type: "text", text: JSON.stringify(value) ?? "" }], details: value };
}

/** Reads a partial result as a report. Its details may count the work, as `progress` of `total`. */
export function toProgress(partial: unknown): { message: string; done?: number; total?: number } {
  const { content, details } = toResult(partial);
  const message = content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
  const count = (key: string) => (isRecord(details) && typeof details[key] === "number" ? details[key] : undefined);
  return { message, done: count("progress"), total: count("total") };
}

function isPartList(value: unknown): value is Record<string, unknown>[] {
  return Array.isArray(value) && value.every((part) => isRecord(part) && typeof part.type === "string");
}

function toPart(part: Record<string, unknown>): Part {
  if (part.type === "image" && typeof part.data === "string") {
    return { type: "image", data: part.data, mimeType: stringOr(part.mimeType, "image/png") };
  }
  return { type: "text", text: typeof part.text === "string" ? part.text : JSON.stringify(part) };
}
