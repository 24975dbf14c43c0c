// Makes the declarations of a new TypeScript plugin from the guest's own types. With --check, it fails if they are out of step.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "../../..");
const target = join(import.meta.dirname, "templates/openclaw/openclaw.d.ts");
const run = (program, args, input) =>
  spawnSync(join(root, "node_modules/.bin", program), args, { cwd: root, input, encoding: "utf8" }).stdout;

/** The type of what a function returns stands in for the function, whose parameters are the guest's own business. */
const resultOf = (name) => `${name[0].toUpperCase()}${name.slice(1)}Result`;

function readModule(file) {
  const source = readFileSync(file.replace(/\.ts$/, ".d.ts"), "utf8")
    .replace(/ReturnType<typeof (\w+)>/g, (_, name) => resultOf(name))
    .replace(/declare function (\w+)\(.*\): (?=\{)/g, (_, name) => `type ${resultOf(name)} = `)
    .replace(/declare const (\w+): \(.*?\) => /g, (_, name) => `type ${resultOf(name)} = `);
  const origins = new Map();
  const note = (name, from) => origins.set(name, resolve(dirname(file), from));
  for (const [, names, from] of source.matchAll(/^import (?:type )?\{(.*)\} from "(.*)";/gm)) {
    for (const name of names.match(/\w+(?=,| $)/g)) {
      note(name, from);
      note(resultOf(name), from);
    }
  }
  for (const [, from, name] of source.matchAll(/import\("(.*?)"\)\.(\w+)/g)) note(name, from);
  const statement = /^(\/\*\*(?:[^*]|\*(?!\/))*\*\/\n)?(?:export )?((?:interface|type) (\w+).*(?:\n[ }].*)*)/gm;
  const found = source.replace(/import\(".*?"\)\./g, "").matchAll(statement);
  const types = new Map([...found].map(([, about = "", body, name]) => [name, { about, body }]));
  return { origins, types, classes: source.match(/(?<=declare class )\w+/g) ?? [] };
}

/** Gathers a type and all that it names. */
function gather(file, name, gathered) {
  const { origins, types } = readModule(file);
  if (origins.has(name)) return gather(origins.get(name), name, gathered);
  if (!types.has(name) || gathered.get(name)?.file === file) return gathered;
  if (gathered.has(name)) throw new Error(`${name} is in both ${file} and ${gathered.get(name).file}; rename one`);
  const { about, body } = types.get(name);
  // A class of the guest's has private parts, and stands for a library's, which says more than we do.
  const isClass = (word) => origins.has(word) && readModule(origins.get(word)).classes.includes(word);
  const plain = body.replace(/\b[A-Z]\w+/g, (word) => (isClass(word) ? "any" : word));
  gathered.set(name, { file, text: `${about}export ${plain}` });
  for (const word of new Set(plain.replace(/\/\*\*.*?\*\//gs, "").match(/\b[A-Z]\w+/g))) gather(file, word, gathered);
  return gathered;
}

const emitted = mkdtempSync(join(tmpdir(), "declarations-"));
process.on("exit", () => rmSync(emitted, { recursive: true }));
// It declines a few files that no plugin sees. If it declines one that is needed, reading that fails.
run("tsc", ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--rootDir", ".", "--outDir", emitted]);
const types = gather(join(emitted, "internal/js/guest/openclaw/public.ts"), "OpenClawPluginApi", new Map());
const declarations = run(
  "biome",
  ["format", "--stdin-file-path=declarations.d.ts"],
  `// Generated from Chela's source: the part of OpenClaw's plugin API that it implements.
// Types are dropped when a plugin loads. Delete this file if you install the openclaw package, which has its own.
declare module "openclaw/plugin-sdk/plugin-entry" {
${[...types.values()].map(({ text }) => text).join("\n\n")}
}

declare module "openclaw/plugin-sdk" {
export * from "openclaw/plugin-sdk/plugin-entry";
}`,
);

if (!process.argv.includes("--check")) {
  writeFileSync(target, declarations);
} else if (readFileSync(target, "utf8") !== declarations) {
  console.error(`${target} is out of step with the guest; run \`node ${import.meta.filename}\``);
  process.exitCode = 1;
}
