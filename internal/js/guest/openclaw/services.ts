import { describe } from "../peer.ts";
import type { Backend } from "./backend.ts";

export interface Service {
  id: string;
  start(context: ReturnType<typeof serviceContext>): unknown;
  stop?(context: ReturnType<typeof serviceContext>): unknown;
}

/** How long a start is waited for. Some never return, as they are the service's own loop. */
const startPatience = 1000;

export function stateDir({ hello }: Backend): string {
  return `${hello.env?.HOME}/.openclaw`;
}

function serviceContext(backend: Backend) {
  const { config, hello, logger } = backend;
  return { config: config.read(), workspaceDir: hello.sampleCaller.workspace, stateDir: stateDir(backend), logger };
}

export class Services {
  readonly #byId = new Map<string, Service>();
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  get ids(): string[] {
    return [...this.#byId.keys()];
  }

  add(service: Service): void {
    if (typeof service?.id !== "string" || typeof service.start !== "function" || this.#byId.has(service.id)) {
      this.#backend.fault("registerService needs an id of its own and a start function; the service was dropped");
      return;
    }
    this.#byId.set(service.id, service);
  }

  async start(id: string): Promise<void> {
    const starting = (async () => this.#byId.get(id)?.start(serviceContext(this.#backend)))();
    const { promise: impatient, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, startPatience);
    await Promise.race([starting, impatient]).finally(() => clearTimeout(timer));
    starting.catch((thrown) => this.#backend.warn(`service ${id} failed: ${describe(thrown)}`));
  }

  async stop(id: string): Promise<void> {
    await this.#byId.get(id)?.stop?.(serviceContext(this.#backend));
  }
}
