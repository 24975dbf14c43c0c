import type { MethodAnswer, MethodCall, MethodSpec } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";

export type MethodHandler = (call: {
  req: { type: "req"; method: string; params: Record<string, unknown> };
  params: Record<string, unknown>;
  client: null;
  context: Record<string, never>;
  respond(ok: boolean, payload?: unknown, error?: unknown): void;
}) => unknown;

export class Methods {
  readonly specs: MethodSpec[] = [];
  readonly #byName = new Map<string, MethodHandler>();
  readonly #fault: (message: string) => void;

  constructor(fault: (message: string) => void) {
    this.#fault = fault;
  }

  add(name: string, handler: MethodHandler, scope: unknown): void {
    if (typeof name !== "string" || typeof handler !== "function") {
      this.#fault("registerGatewayMethod needs a name and a handler function; the method was dropped");
      return;
    }
    if (!this.#byName.has(name)) this.#byName.set(name, handler);
    this.specs.push({ name, scope: stringOr(scope) });
  }

  /** The answer is the first `respond`, or else what the handler returns. It may also respond later. */
  call({ name, params: given }: MethodCall): Promise<MethodAnswer> {
    const handler = this.#byName.get(name);
    if (!handler) throw new Error(`the plugin no longer offers the method ${name}`);
    const params = given ?? {};
    return new Promise((resolve, reject) => {
      const respond = (ok: boolean, payload?: unknown, error?: unknown) =>
        resolve({ ok: Boolean(ok), payload, error: toError(error) });
      const returned = handler({
        req: { type: "req", method: name, params },
        params,
        client: null,
        context: {},
        respond,
      });
      Promise.resolve(returned).then((payload) => {
        // Plain data only: an arrow function may return the timer that will respond.
        if (Array.isArray(payload) || (isRecord(payload) && payload.constructor === Object)) respond(true, payload);
      }, reject);
    });
  }
}

function toError(error: unknown): MethodAnswer["error"] {
  if (error === undefined || error === null) return undefined;
  const fields = isRecord(error) ? error : { message: String(error) };
  return { code: stringOr(fields.code, "UNAVAILABLE"), message: stringOr(fields.message), details: fields.details };
}
