// The global `oneclaw`. It puts arguments in order; internal/format/oneclaw does the work, and the checking.

import { gateway } from "../gateway.ts";
import { native } from "../native.ts";
import type { Hello } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";
import { format } from "../web/index.ts";
import { Lane } from "../web/lane.ts";

/** Further calls wait, so that a plugin which starts thousands is not ended for it. */
const lane = new Lane(gateway, 32);

const callSync = (method: string, params: object) => gateway.callSync<unknown>(`oneclaw.${method}`, params, native);

async function call(method: string, params: object): Promise<unknown> {
  // It is made here, as the stack no longer has the plugin's line once the answer comes.
  const failure = new Error();
  try {
    return await lane.call(`oneclaw.${method}`, params).result;
  } catch (thrown) {
    failure.message = (thrown as Error).message;
    throw failure;
  }
}

function text(name: string, value: unknown): string {
  if (typeof value !== "string")
    throw new TypeError(`${name} must be a string, not ${value === null ? "null" : typeof value}`);
  return value;
}

function fileSystem() {
  const at = (name: string) => (path: unknown) => callSync(`fs.${name}`, { path: text("path", path) });
  const list = (name: string) => (path?: unknown) => at(name)(path ?? "");
  const write = (name: string) => (path: unknown, content: unknown) =>
    callSync(`fs.${name}`, { path: text("path", path), content: text("content", content) });
  return {
    readFile: at("readFile"),
    readFileBase64: at("readFileBase64"),
    exists: at("exists"),
    deleteFile: at("deleteFile"),
    listFiles: list("listFiles"),
    readDir: list("readDir"),
    writeFile: write("writeFile"),
    appendFile: write("appendFile"),
    editFile: (path: unknown, oldText: unknown, newText: unknown) =>
      callSync("fs.editFile", {
        path: text("path", path),
        old: text("oldText", oldText),
        content: text("newText", newText),
      }),
  };
}

function http() {
  const to = (url: unknown, headers: unknown, contentType?: unknown) => ({
    url: String(url),
    contentType: stringOr(contentType),
    headers: Object.fromEntries(
      Object.entries(isRecord(headers) ? headers : {}).map(([name, value]) => [name, String(value)]),
    ),
  });
  const send =
    (name: string) => async (method: unknown, url: unknown, body?: unknown, contentType?: unknown, headers?: unknown) =>
      call(`http.${name}`, {
        ...to(url, headers, contentType),
        method: text("method", method),
        body: text("body", body ?? ""),
      });
  const request = send("request");
  const withBody = (method: string) => (url: unknown, body: unknown, type?: unknown) =>
    request(method, url, body, type);
  return {
    request,
    fetch: send("fetch"),
    get: (url: unknown) => request("GET", url),
    delete: (url: unknown) => request("DELETE", url),
    post: withBody("POST"),
    put: withBody("PUT"),
    patch: withBody("PATCH"),
    downloadToFile: async (url: unknown, destPath: unknown, headers?: unknown) =>
      call("http.downloadToFile", { ...to(url, headers), path: text("destPath", destPath) }),
    uploadFile: async (url: unknown, filePath: unknown, contentType?: unknown, headers?: unknown) =>
      call("http.uploadFile", { ...to(url, headers, contentType), path: text("filePath", filePath) }),
    async uploadMultipart(url: unknown, parts: unknown, headers?: unknown) {
      if (!Array.isArray(parts)) throw new TypeError("parts must be an array");
      return call("http.uploadMultipart", { ...to(url, headers), parts: parts.map(partOf) });
    },
  };
}

function partOf({ name, filePath, body, contentType, filename }: Record<string, unknown>) {
  return {
    name: text("a part's name", name),
    path: stringOr(filePath),
    body: body === undefined || body === null ? null : String(body),
    contentType: stringOr(contentType),
    filename: stringOr(filename),
  };
}

const credentials = {
  get: async (key: unknown) => call("credentials.get", { key: text("key", key) }),
  getProviderKey: async (provider: unknown) => call("credentials.getProviderKey", { key: text("provider", provider) }),
  async save(key: unknown, value: unknown): Promise<void> {
    await call("credentials.save", { key: text("key", key), value: text("value", value) });
  },
  async delete(key: unknown): Promise<void> {
    await call("credentials.save", { key: text("key", key), value: null });
  },
};

const google = {
  getAccessToken: () => call("google.getAccessToken", {}),
  getAccountEmail: () => call("google.getAccountEmail", {}),
  isSignedIn: () => call("google.isSignedIn", {}),
};

function logAt(level: string) {
  // With a string first, format would take its % for placeholders.
  return (...values: unknown[]) =>
    gateway.notify("log", { level, message: values.map((value) => format(value)).join(" ") });
}

function show(title: unknown, message: unknown): string {
  // A notification, so that one too many is a warning for the owner and does not fail the tool.
  gateway.notify("gateway.notify", { title: String(title ?? ""), text: String(message ?? "") });
  return "ok";
}

export function createApi(hello: Hello): object {
  return {
    fs: fileSystem(),
    http: http(),
    credentials,
    notifications: { show },
    env: Object.freeze({ pluginId: hello.id, pluginName: hello.name, pluginVersion: hello.version }),
    log: { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
    /** Asked each time, so that signing in or out needs no restart. */
    get google() {
      return callSync("google.isSignedIn", {}) ? google : undefined;
    },
  };
}
