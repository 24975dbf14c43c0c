import type { HttpRequest, HttpResponse, RouteSpec } from "../protocol.ts";
import type { Backend } from "./backend.ts";
import { type Bytes, nodeModule } from "./node.ts";

/** It gets the parts of Node's request and response that webhooks use. */
export type RouteHandler = (request: object, response: object) => unknown;

export interface Route {
  path: string;
  handler: RouteHandler;
  auth?: string;
  match?: string;
}

const notHandled: HttpResponse = { handled: false };

export class Routes {
  readonly specs: RouteSpec[] = [];
  readonly #handlers: RouteHandler[] = [];
  /** Routes that came after registering, as a channel's do when its account starts. */
  readonly #late = new Set<Route>();
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  add(route: Route): void {
    if (!this.#isUsable(route)) return;
    // Clawdbot has no `auth`, and its routes are all open.
    this.specs.push({ path: route.path, prefix: route.match === "prefix", public: route.auth !== "gateway" });
    this.#handlers.push(route.handler);
  }

  addCatchAll(handler: RouteHandler): void {
    this.specs.push({ path: "", prefix: false, public: true });
    this.#handlers.push(async (request, response) => (await handler(request, response)) === true);
  }

  /** Lets routes be added later. They get the requests that nothing else claims. */
  expectLate(): void {
    this.addCatchAll(async (request, response) => {
      const path = String(Reflect.get(request, "url")).replace(/\/?(\?.*)?$/, "");
      const claims = (route: Route) =>
        `${path}/`.startsWith(`${route.path.replace(/\/$/, "")}/`) &&
        (route.match === "prefix" || path.length <= route.path.length);
      const route = [...this.#late].find(claims);
      return route !== undefined && (await route.handler(request, response)) !== false;
    });
  }

  addLate(route: Route): () => void {
    if (route?.auth === "gateway") {
      this.#backend.fault(`route ${route.path} was dropped: one that needs the token must be added in register()`);
    } else if (this.#isUsable(route)) {
      this.#late.add(route);
    }
    return () => this.#late.delete(route);
  }

  #isUsable(route: Route): boolean {
    const usable = typeof route?.path === "string" && route.path !== "" && typeof route.handler === "function";
    if (!usable) this.#backend.fault("registerHttpRoute needs a path and a handler function; the route was dropped");
    return usable;
  }

  /** The answer is ready when the response is ended, which may be before or after the handler returns. */
  serve(given: HttpRequest): Promise<HttpResponse> {
    const handler = this.#handlers[given.index];
    return new Promise((resolve, reject) => {
      const response = makeResponse(this.#backend, resolve);
      const handling = (async () => handler?.(makeRequest(this.#backend, given), response))();
      handling.then((handled) => handled === false && resolve(notHandled), reject);
    });
  }
}

function makeRequest(backend: Backend, { method, url, headers, remoteAddress, body }: HttpRequest): object {
  const bytes = nodeModule(backend, "buffer").Buffer.from(body ?? "", "base64");
  const request = new (nodeModule(backend, "events").EventEmitter)();
  let encoding: string | undefined;
  let flowing = false;
  const chunks = () => (bytes.length === 0 ? [] : [encoding ? bytes.toString(encoding) : bytes]);
  const flow = () => {
    if (flowing) return;
    flowing = true;
    setTimeout(() => {
      for (const chunk of chunks()) request.emit("data", chunk);
      request.emit("end");
      request.emit("close");
    });
  };
  request.on("newListener", (event: string) => (event === "data" || event === "end") && flow());
  const socket = { remoteAddress: remoteAddress.replace(/^\[?(.*?)\]?:\d+$/, "$1") };
  const chained = (act: (name: string) => void) => (name: string) => {
    act(name);
    return request;
  };
  return Object.assign(request, {
    method,
    url,
    headers,
    httpVersion: "1.1",
    readable: true,
    socket,
    connection: socket,
    setEncoding: chained((name) => {
      encoding = name;
    }),
    resume: chained(flow),
    // The body is here whole, so there is nothing to hold back or let go of.
    pause: () => request,
    destroy: () => request,
    async *[Symbol.asyncIterator]() {
      yield* chunks();
    },
  });
}

type HeaderValue = string | number | string[];

function makeResponse(backend: Backend, done: (response: HttpResponse) => void): object {
  const { Buffer } = nodeModule(backend, "buffer");
  const headers = new Map<string, HeaderValue>();
  const parts: Bytes[] = [];
  const response = Object.assign(new (nodeModule(backend, "events").EventEmitter)(), {
    statusCode: 200,
    headersSent: false,
    writableEnded: false,
    getHeader: (name: string) => headers.get(name.toLowerCase()),
    hasHeader: (name: string) => headers.has(name.toLowerCase()),
    removeHeader: (name: string) => headers.delete(name.toLowerCase()),
    setHeader(name: string, value: HeaderValue): object {
      headers.set(name.toLowerCase(), value);
      return response;
    },
    writeHead(status: number, ...rest: (string | Record<string, HeaderValue> | undefined)[]): object {
      const given = rest.find((argument) => typeof argument === "object") ?? {};
      for (const [name, value] of Object.entries(given)) response.setHeader(name, value);
      return Object.assign(response, { statusCode: status, headersSent: true });
    },
    write(chunk: string | Uint8Array, encoding?: unknown): boolean {
      parts.push(Buffer.from(chunk, typeof encoding === "string" ? encoding : undefined));
      response.headersSent = true;
      return true;
    },
    end(chunk?: string | Uint8Array | (() => void), encoding?: unknown): object {
      if (response.writableEnded) return response;
      if (chunk && typeof chunk !== "function") response.write(chunk, encoding);
      Object.assign(response, { headersSent: true, writableEnded: true });
      done({
        handled: true,
        status: Number(response.statusCode),
        headers: Object.fromEntries([...headers].map(([name, value]) => [name, [value].flat().map(String)])),
        body: Buffer.concat(parts).toString("base64"),
      });
      response.emit("finish");
      return response;
    },
  });
  return response;
}
