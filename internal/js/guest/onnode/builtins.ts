// Node's own modules, with the little of their types that the guest uses.

export interface NodeError extends Error {
  code?: string;
  syscall?: string;
  path?: string;
  dest?: string;
}

export interface Emitter {
  on<Args extends unknown[]>(event: string, listener: (...args: Args) => void): this;
  once<Args extends unknown[]>(event: string, listener: (...args: Args) => void): this;
  emit(event: string, ...args: unknown[]): boolean;
  listenerCount(event: string): number;
}

interface Stream extends Emitter {
  destroyed: boolean;
  destroy(error?: unknown): void;
}

export interface Readable extends Stream {
  readableFlowing: boolean | null;
  push(piece: string | Uint8Array | null): void;
  unshift(bytes: Uint8Array): void;
  pipe<To>(to: To): To;
}

export interface Socket extends Readable {
  writableFinished: boolean;
  connect(...args: unknown[]): Socket;
  end(): void;
  unref(): Socket;
}

export interface Server extends Emitter {
  listen(options: object): Server;
  address(): { port: number } | null;
  close(): void;
  unref(): Server;
}

export interface Reply extends AsyncIterable<Uint8Array> {
  statusCode: number;
}

interface Process extends Emitter {
  argv: string[];
  execArgv: string[];
  execPath: string;
  env: Record<string, string>;
  exitCode?: number | string;
  platform: string;
  title: string;
  exit(code: number): never;
  /** What `exit` calls once its listeners have run. */
  reallyExit(code: number): never;
  getActiveResourcesInfo(): string[];
}

interface Bytes extends Uint8Array<ArrayBuffer> {
  toString(encoding?: string): string;
}

interface Require {
  (name: string): unknown;
  resolve(name: string): string;
}

export const process = require<Process>("node:process");

export const { Buffer } = require<{
  Buffer: { from(source: string | ArrayBuffer | Uint8Array, encoding?: string): Bytes };
}>("node:buffer");

export const fs = require<{
  promises: object;
  openSync(path: string, flags: string): number;
  closeSync(fd: number): void;
  readSync(fd: number, into: Uint8Array): number;
  writeSync(fd: number, data: Uint8Array | string, offset?: number): number;
  readFileSync(path: string, encoding: string): string;
}>("node:fs");

export const net = require<{
  Socket: { new (options: object): Socket; prototype: Socket };
  createServer(options: object): Server;
  isIP(host: string): number;
  /** Turns each form of connect's arguments into one. */
  _normalizeArgs(args: unknown[]): unknown[];
}>("node:net");

export const stream = require<{
  Readable: new (options: { read(): void }) => Readable;
  Writable: new (options: { write(chunk: Uint8Array, encoding: string, done: () => void): void }) => object;
}>("node:stream");

export const path = require<{
  delimiter: string;
  dirname(path: string): string;
  join(...parts: string[]): string;
  resolve(path: string): string;
}>("node:path");

export const url = require<{ pathToFileURL(path: string): URL; fileURLToPath(url: URL): string }>("node:url");

export const util = require<{ format(...values: unknown[]): string }>("node:util");

export const Module = require<{
  new (
    name: string,
  ): { filename: string; paths: string[]; exports: unknown; _compile(code: string, file: string): void };
  _nodeModulePaths(folder: string): string[];
  builtinModules: string[];
  createRequire(file: string): Require;
  isBuiltin(name: string): boolean;
  syncBuiltinESMExports(): void;
}>("node:module");

export type Call = (this: unknown, ...args: unknown[]) => unknown;

/** Puts `around` in the way of a function, which keeps its name and members, such as `realpath.native`. */
export function intercept(
  owner: object,
  name: string,
  around: (proceed: (...args: unknown[]) => unknown, args: unknown[], self: unknown) => unknown,
): void {
  const original: Call = Reflect.get(owner, name);
  const apply = (_: Call, self: unknown, args: unknown[]) => around((...all) => original.apply(self, all), args, self);
  Reflect.set(owner, name, new Proxy(original, { apply }));
}

export const builtin = (name: string) => require<unknown>(name);
