// Node's common modules and globals. docs/node-modules.md lists them.

import { load } from "../scripts.ts";
import { attached, type Terminal, type TerminalSession } from "../terminal.ts";
import { define, defineLazily } from "../web/define.ts";

/** The file whose default export is the module, and then any member of that. bundler/imports.go has the same names. */
const modules: Record<string, [file: string, member?: string]> = {
  buffer: ["buffer"],
  child_process: ["programs/index"],
  crypto: ["crypto"],
  events: ["events"],
  fs: ["fs/index"],
  "fs/promises": ["fs/promises"],
  module: ["module"],
  os: ["os"],
  path: ["path"],
  "path/posix": ["path", "posix"],
  "path/win32": ["path", "win32"],
  process: ["process"],
  readline: ["readline"],
  "readline/promises": ["readline", "promises"],
  timers: ["timers"],
  "timers/promises": ["timers", "promises"],
  url: ["url"],
  util: ["util"],
  "util/types": ["util", "types"],
};

export const builtinNames = Object.keys(modules);

/** The variables that the gateway gave, as the plugin has changed them since. */
export const variables: Record<string, string> = {};

function exportOf(file: string, member?: string): object {
  const whole = Reflect.get(load(`node/${file}.ts`), "default");
  return member ? whole[member] : whole;
}

/** Gives undefined for a module that we lack. */
export function builtin(name: string): object | undefined {
  const bare = name.startsWith("node:") ? name.slice("node:".length) : name;
  const place = Object.hasOwn(modules, bare) ? modules[bare] : undefined;
  return place && exportOf(...place);
}

/** Gives a require for the code in a folder. */
export function requireIn(folder: string): (name: string) => unknown {
  return (name) => builtin(name) ?? Reflect.get(exportOf("module"), "createRequire")(`${folder}/`)(name);
}

export function setEnv(env: Record<string, string>): void {
  Object.assign(variables, env);
}

export function attachTerminal(terminal: Terminal): TerminalSession {
  attached.terminal = terminal;
  return {
    input: (bytes) => (load("node/stdio.ts") as typeof import("./stdio.ts")).stdin.type(bytes),
    exitCode: () => Number(Reflect.get(exportOf("process"), "exitCode") ?? 0),
  };
}

export function installNodeGlobals(env: Record<string, string>): void {
  setEnv(env);
  define(globalThis, "global", globalThis);
  defineLazily(globalThis, "process", () => exportOf("process"));
  defineLazily(globalThis, "Buffer", () => exportOf("buffer", "Buffer"));
  for (const name of ["setTimeout", "setImmediate"]) {
    const promised = () => Reflect.get(exportOf("timers", "promises"), name);
    defineLazily(Reflect.get(globalThis, name), Symbol.for("nodejs.util.promisify.custom"), promised);
  }
}
