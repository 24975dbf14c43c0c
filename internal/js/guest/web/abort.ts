import { brand, view } from "./define.ts";
import { DOMException } from "./dom-exception.ts";
import { Event, EventTarget } from "./events.ts";
import { Task } from "./schedule.ts";

/** Both the key to AbortSignal's constructor and the name of the method that aborts one. */
const trigger = Symbol("trigger");

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason: unknown;
  #onabort: ((event: Event) => unknown) | null = null;
  // Made on need, as it would tie each tool call's signal into a cycle.
  #callOnabort: ((event: Event) => unknown) | undefined;

  constructor(key?: symbol) {
    if (key !== trigger) throw new TypeError("Illegal constructor");
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(trigger);
    signal[trigger](reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    if (typeof delay !== "number") throw new TypeError('The "delay" argument must be a number');
    if (!(delay >= 0 && delay < 2 ** 32)) throw new RangeError(`The value of "delay" is out of range: ${delay}`);
    const signal = new AbortSignal(trigger);
    const expire = () => signal[trigger](new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    new Task(expire, false).start(Math.max(delay, 1));
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const sources = [...signals];
    const aborted = sources.find((source) => source.aborted);
    if (aborted) return AbortSignal.abort(aborted.reason);
    const signal = new AbortSignal(trigger);
    // Aborting the new signal also takes its listeners off the other sources.
    for (const source of sources) source.addEventListener("abort", () => signal[trigger](source.reason), { signal });
    return signal;
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  get onabort(): ((event: Event) => unknown) | null {
    return this.#onabort;
  }

  set onabort(handler) {
    this.#onabort = typeof handler === "function" ? handler : null;
    this.#callOnabort ??= (event) => this.#onabort?.call(this, event);
    this.addEventListener("abort", this.#callOnabort);
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  [trigger](reason: unknown = new DOMException("This operation was aborted", "AbortError")): void {
    if (this.#aborted) return;
    this.#aborted = true;
    this.#reason = reason;
    this.dispatchEvent(new Event("abort"));
  }

  [view](): object {
    return { aborted: this.#aborted };
  }
}

export class AbortController {
  readonly signal = new AbortSignal(trigger);

  abort(reason?: unknown): void {
    this.signal[trigger](reason);
  }
}

brand({ AbortController, AbortSignal });
