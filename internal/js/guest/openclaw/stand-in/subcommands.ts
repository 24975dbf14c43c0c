// What the stand-in can do. Each is a request that `api` makes too, so the gateway checks the same grants.

import { isRecord } from "../../values.ts";
import type { Backend } from "../backend.ts";
import type { Methods } from "../methods.ts";
import { type Arguments, Unsupported } from "./arguments.ts";
import { cronSubcommands } from "./cron.ts";

export interface Plugin {
  backend: Backend;
  methods: Methods;
  version(): string;
}

/** `now` needs nothing of the gateway. `later` may call back into the plugin, which a Sync form would leave stuck. */
export type Subcommand = { options: string[]; switches?: string[] } & (
  | { now(plugin: Plugin, args: Arguments): string }
  | { later(plugin: Plugin, args: Arguments): Promise<string> }
);

const asJson = (value: unknown) => JSON.stringify(value ?? null, null, 2);
const version: Subcommand = { options: [], now: (plugin) => plugin.version() };

export const subcommands: Record<string, Subcommand> = {
  "--version": version,
  "-V": version,
  "-v": version,
  "config get": { options: [], now: getConfig },
  agent: { options: ["--message", "--session-id", "--session-key"], later: converse },
  "message send": { options: ["--channel", "--target", "--message"], later: send },
  "system event": { options: ["--text", "--mode", "--session-key"], later: remind },
  "gateway call": { options: ["--params", "--timeout"], later: callOwnMethod },
  ...cronSubcommands,
};

function getConfig({ backend }: Plugin, { operands: [path], json }: Arguments): string {
  if (!path) throw new Error("a path is required");
  let value: unknown = backend.config.read();
  for (const key of path.match(/[^.[\]"']+/g) ?? [path]) {
    if (typeof value !== "object" || !value || !Object.hasOwn(value, key)) {
      throw new Error(`Config path not found: ${path}`);
    }
    value = Reflect.get(value, key);
  }
  return typeof value === "string" && !json ? value : asJson(value);
}

async function converse({ backend }: Plugin, args: Arguments): Promise<string> {
  const conversation = args.optional("--session-id") ?? args.optional("--session-key") ?? "main";
  const said = { conversation, text: args.required("--message") };
  const text = await backend.gateway.call<string>("gateway.converse", said).result;
  return args.json ? asJson({ status: "ok", result: { payloads: [{ text }] } }) : text;
}

async function send({ backend }: Plugin, args: Arguments): Promise<string> {
  const [channel, peerId, text] = ["--channel", "--target", "--message"].map((name) => args.required(name));
  await backend.gateway.call("gateway.send", { channel, peerId, text }).result;
  return args.json ? asJson({ action: "send", channel, payload: { ok: true, to: peerId } }) : `Sent via ${channel}.`;
}

async function remind({ backend }: Plugin, args: Arguments): Promise<string> {
  const note = { conversation: args.optional("--session-key"), text: args.required("--text") };
  await backend.gateway.call("gateway.remind", note).result;
  if (args.optional("--mode") === "now") backend.warn("system event --mode now starts no turn; the note waits for one");
  return args.json ? asJson({ ok: true }) : "ok";
}

async function callOwnMethod({ methods }: Plugin, args: Arguments): Promise<string> {
  const [name] = args.operands;
  if (!name) throw new Error("a method is required");
  if (!methods.specs.some((spec) => spec.name === name)) {
    throw new Unsupported(`${name} is not one of the plugin's own methods, and it may call no others`);
  }
  const params: unknown = JSON.parse(args.optional("--params") ?? "{}");
  if (!isRecord(params)) throw new Error("--params must be a JSON object");
  const limit = Number(args.optional("--timeout") ?? 10_000);
  if (!(limit > 0)) throw new Error("--timeout must be a number of milliseconds");
  let timer: ReturnType<typeof setTimeout> | undefined;
  const silence = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`${name} gave no answer in ${limit} ms`)), limit);
  });
  const answer = await Promise.race([methods.call({ name, params }), silence]).finally(() => clearTimeout(timer));
  if (!answer.ok) throw new Error(answer.error?.message || `${name} failed`);
  return asJson(answer.payload);
}
