// JSON-RPC 2.0 with the gateway, one message to a line. The other end is internal/rpc.

// Saved before a plugin can replace them.
const { parse, stringify } = JSON;

const cancelMethod = "$/cancel";
const codeFailed = -32000;

interface Message {
  jsonrpc?: "2.0";
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: { stack: string } };
}

/** A request being served. Its signal is made on first use, as most handlers never look. */
class Incoming {
  #controller: AbortController | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  cancel(): void {
    this.#controller ??= new AbortController();
    this.#controller.abort();
  }
}

/** The lines from the gateway, for an engine that can wait for one. */
interface Inbox {
  takeLine(awaitedId: number): string;
  keepLine(line: string): void;
}

type Handler<Params> = (params: Params, request: Incoming) => unknown;

export class Peer {
  readonly #write: (line: string) => void;
  readonly #handlers = new Map<string, Handler<never>>();
  readonly #serving = new Map<number, Incoming>();
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #lastId = 0;

  constructor(write: (line: string) => void) {
    this.#write = write;
    this.handle<{ id: number }>(cancelMethod, ({ id }) => this.#serving.get(id)?.cancel());
  }

  /** How many of our requests are still unanswered. */
  get openCalls(): number {
    return this.#waiting.size;
  }

  handle<Params>(method: string, handler: Handler<Params>): void {
    this.#handlers.set(method, handler);
  }

  notify(method: string, params: unknown): void {
    this.#send({ method, params });
  }

  /** Warns of a rejection that nothing handled. */
  reportRejection(reason: unknown): void {
    this.notify("warn", { message: `unhandled rejection: ${describe(reason)}`, stack: framesOf(reason) });
  }

  /** Asks the gateway. The gateway ends a plugin that has over 512 requests open at once. */
  call<Result>(method: string, params: unknown): { result: Promise<Result>; cancel(): void } {
    const id = ++this.#lastId;
    const answer = Promise.withResolvers<unknown>();
    this.#send({ id, method, params });
    this.#waiting.set(id, answer);
    return { result: answer.promise as Promise<Result>, cancel: () => this.notify(cancelMethod, { id }) };
  }

  /** Asks the gateway and waits. Whatever else comes meanwhile is received afterwards, in its order. */
  callSync<Result>(method: string, params: unknown, inbox: Inbox): Result {
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    for (;;) {
      const line = inbox.takeLine(id);
      const message: Message = parse(line);
      if (message.id !== id || message.method !== undefined) inbox.keepLine(line);
      else if (message.error) throw new Error(message.error.message);
      else return message.result as Result;
    }
  }

  receive(line: string): void {
    const { id, method, params, result, error }: Message = parse(line);
    if (method === undefined) {
      const answer = this.#waiting.get(id ?? 0);
      this.#waiting.delete(id ?? 0);
      if (error) answer?.reject(new Error(error.message));
      else answer?.resolve(result);
    } else if (id === undefined) {
      this.#handlers.get(method)?.(params as never, new Incoming());
    } else {
      void this.#serve(id, method, params);
    }
  }

  async #serve(id: number, method: string, params: unknown): Promise<void> {
    const request = new Incoming();
    this.#serving.set(id, request);
    try {
      const handler = this.#handlers.get(method);
      if (!handler) throw new Error(`unknown method ${method}`);
      this.#send({ id, result: (await handler(params as never, request)) ?? null });
    } catch (thrown) {
      this.#send({ id, error: { code: codeFailed, message: describe(thrown), data: { stack: framesOf(thrown) } } });
    } finally {
      this.#serving.delete(id);
    }
  }

  #send(message: Message): void {
    message.jsonrpc = "2.0";
    this.#write(stringify(message));
  }
}

/** Puts anything that can be thrown into words. */
export function describe(thrown: unknown): string {
  // QuickJS throws null when it has no room left to make an error.
  if (thrown === null) return "out of memory";
  try {
    if (!(thrown instanceof Error)) return typeof thrown === "object" ? stringify(thrown) : String(thrown);
    const { cause } = thrown;
    const because = cause instanceof Error && !thrown.message.includes(cause.message) ? `: ${cause.message}` : "";
    return `${thrown}${because}`;
  } catch {
    return "an error that cannot be printed";
  }
}

/** Gives the stack of what was thrown, without the message that V8 puts at its head. */
export function framesOf(thrown: unknown): string {
  const stack = thrown instanceof Error ? String(thrown.stack ?? "") : "";
  const first = stack.search(/^ +at /m);
  return first < 0 ? "" : stack.slice(first);
}
