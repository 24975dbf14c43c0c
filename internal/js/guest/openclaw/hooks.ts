import type { HookCall, HookChange, HookEvent, HookFolder, HookSpec } from "../protocol.ts";
import { isRecord } from "../values.ts";
import type { Backend } from "./backend.ts";
import type { Mapping } from "./typed-hooks.ts";

export type HookHandler = (event: never, context: ReturnType<typeof hookContext>) => unknown;

export interface HookOptions {
  priority?: number;
  timeoutMs?: number;
}

const typedHooks = () => require<typeof import("./typed-hooks.ts")>("./typed-hooks.ts").mappings;
const namedEvents = () => require<typeof import("./named-events.ts")>("./named-events.ts").mappings;

function hookContext({ caller, tool }: HookEvent) {
  return {
    agentId: caller.agentId,
    sessionKey: caller.sessionKey,
    sessionId: caller.sessionId,
    runId: caller.runId,
    workspaceDir: caller.workspace,
    messageProvider: caller.channel,
    channelId: caller.channel,
    accountId: caller.accountId,
    conversationId: caller.sessionKey,
    toolName: tool?.name,
    toolCallId: tool?.callId,
  };
}

/** Puts the handlers of both of OpenClaw's hook systems on the gateway's one bus. */
export class Hooks {
  readonly specs: HookSpec[] = [];
  readonly #handlers: { mapping?: Mapping; handler: HookHandler }[] = [];
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  on(name: string, handler: HookHandler, options: HookOptions): void {
    this.#add(name, typedHooks(), handler, options);
  }

  register(events: string | string[], handler: HookHandler): void {
    const mappings = namedEvents();
    const names = [events].flat().flatMap((name) => {
      // A bare family, such as "message", stands for all of its events.
      const family = Object.keys(mappings).filter((known) => known.startsWith(`${name}:`));
      return Object.hasOwn(mappings, name) || family.length === 0 ? [name] : family;
    });
    for (const name of new Set(names)) this.#add(name, mappings, handler, {});
  }

  /** Hangs a part of the `api` that is not a hook to its plugin on one of the gateway's events. */
  attach(name: string, event: string, run: (event: HookEvent) => Promise<HookChange>): void {
    const mapping: Mapping = { event, show: (whole) => ({ ...whole }), apply: (change) => change };
    this.#add(name, { [name]: mapping }, run, {});
  }

  /** Registers the HOOK.md folders at or below dir. Their handlers were bundled as further entries. */
  registerFolders(dir: string, exportsOf: (folder: HookFolder) => unknown): void {
    const { hello, fault } = this.#backend;
    const wanted = `${String(dir).replace(hello.rootDir, "")}/`.replace(/^[./]+|(?<=\/)\/+/g, "");
    const folders = (hello.hookFolders ?? []).filter((folder) => `/${folder.dir}/`.includes(`/${wanted}`));
    if (folders.length === 0)
      fault(`registerPluginHooksFromDir found no HOOK.md in ${dir}; call it from the entry file`);
    for (const folder of folders) {
      const exports = exportsOf(folder);
      if (folder.problem) fault(`the hook in ${folder.dir} is not loaded: ${folder.problem}`);
      else this.register(folder.events, (isRecord(exports) && exports[folder.export || "default"]) as HookHandler);
    }
  }

  #add(name: string, mappings: Record<string, Mapping>, handler: HookHandler, options: HookOptions): void {
    if (typeof handler !== "function") {
      this.#backend.fault(`the hook on ${JSON.stringify(name)} was dropped: it needs a handler function`);
      return;
    }
    // One with no mapping is still reported, and the gateway says that it will never run.
    const mapping = Object.hasOwn(mappings, name) ? mappings[name] : undefined;
    const whole = (value: unknown) => Math.trunc(Number(value)) | 0;
    const limits = { priority: whole(options.priority), timeoutMs: whole(options.timeoutMs) };
    this.#handlers.push({ mapping, handler });
    this.specs.push({ event: mapping?.event ?? "", name: String(name), ...limits });
  }

  async run({ index, event }: HookCall): Promise<HookChange> {
    const { mapping, handler } = this.#handlers[index] ?? {};
    if (!handler || mapping?.event !== event.name) throw new Error("the plugin no longer has this hook");
    const shown = mapping.show(event, this.#backend);
    if (!shown) return {};
    const returned = await handler(shown as never, hookContext(event));
    const change = mapping.apply?.(isRecord(returned) ? returned : {}, event, shown) ?? {};
    if ("action" in shown && Array.isArray(shown.messages) && shown.messages.length > 0)
      this.#backend.warn(
        "what its hook pushes to event.messages is not sent, except after a bare /new, /reset or /stop",
      );
    return change;
  }
}
