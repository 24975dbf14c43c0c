import type { Peer } from "../peer.ts";
import type { Hello } from "../protocol.ts";
import type { Terminal, TerminalSession } from "../terminal.ts";
import type { HostConfig } from "./host-config.ts";

export type LogLevel = "debug" | "info" | "warn" | "error";

/** What differs between JavaScript engines. */
export interface Engine {
  /** Runs the plugin's code and gives the exports of each entry file. */
  importEntries(env: Record<string, string>): Promise<unknown[]>;
  format(...values: unknown[]): string;
  hasBackgroundWork(): boolean;
  /** Gives one of Node's modules. */
  builtin(name: string): unknown;
  /** From now on the standard streams, console and process.exit go through the terminal. */
  attachTerminal(terminal: Terminal): TerminalSession;
}

/** What each part of the `api` object works with. */
export interface Backend {
  hello: Hello;
  gateway: Peer;
  engine: Engine;
  config: HostConfig;
  logger: Record<LogLevel, (...values: unknown[]) => void>;
  warn(message: string): void;
  /** Warns of a part that is lost to a mistake in the plugin, on which `plugins validate` fails. */
  fault(message: string): void;
}

/** Stands for a whole tree of functions, each of which fails by name when called. */
export function unsupported(path: string, warn: Backend["warn"]): unknown {
  const fail = () => {
    warn(`${path} is not supported`);
    throw new Error(`${path} is not supported by Chela`);
  };
  return new Proxy(fail, { get: (_, member) => lackingMember(path, member, warn) });
}

function lackingMember(path: string, member: string | symbol, warn: Backend["warn"]): unknown {
  if (member === Symbol.toPrimitive) return () => path;
  const isProtocol = typeof member === "symbol" || member === "then" || member === "toJSON";
  return isProtocol ? undefined : unsupported(`${path}.${member}`, warn);
}

/** Makes what a tree of helpers lacks fail by name, at every level. */
export function failingByName<Tree extends object>(path: string, tree: Tree, warn: Backend["warn"]): Tree {
  for (const [name, member] of Object.entries(tree)) {
    if (member?.constructor === Object) failingByName(`${path}.${name}`, member, warn);
  }
  const get = (plain: object, member: string | symbol) =>
    member in plain ? Reflect.get(plain, member) : lackingMember(path, member, warn);
  return Object.setPrototypeOf(tree, new Proxy({}, { get }));
}
