// The embedded engine's first script. Each other file is a script of its own, read when first required.

import * as natives from "./native.ts";

const modules = new Map<string, { exports: object }>([
  ["native.ts", { exports: natives }],
  ["scripts.ts", { exports: { load } }],
]);

/** Gives the exports of a file, by its path in the guest. */
export function load(file: string): object {
  const known = modules.get(file);
  if (known) return known.exports;
  const [body, failure] = natives.native.runScript(file);
  if (failure) throw new Error(failure);
  const module = { exports: {} };
  modules.set(file, module);
  try {
    body(module, load);
  } catch (thrown) {
    modules.delete(file);
    throw thrown;
  }
  return module.exports;
}

load("embedded.ts");
