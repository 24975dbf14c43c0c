import type { Peer } from "../peer.ts";
import type { Caller, Hello, HookFolder, Job, Registration } from "../protocol.ts";
import { standIn } from "../stand-in.ts";
import { isRecord } from "../values.ts";
import { createApi, createRegistry, type Registry } from "./api.ts";
import type { Backend, Engine, LogLevel } from "./backend.ts";
import { type Bridge, bridgeKey } from "./bridge.ts";
import { HostConfig } from "./host-config.ts";
import { toProgress } from "./tools.ts";

export type { Engine } from "./backend.ts";

/** Serves an OpenClaw plugin to the gateway. */
export function serveOpenClaw(gateway: Peer, engine: Engine): void {
  gateway.handle("ping", () => null);
  gateway.handle<Hello>("register", async (hello) => {
    const warnings: string[] = [];
    const faults: string[] = [];
    const logAt =
      (level: LogLevel) =>
      (...values: unknown[]) =>
        gateway.notify("log", { level, message: engine.format(...values) });
    const backend: Backend = {
      hello,
      gateway,
      engine,
      config: new HostConfig(),
      logger: { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
      warn: (message) => (registry.open ? warnings.push(message) : gateway.notify("warn", { message })),
      fault: (message) => (registry.open ? faults.push(message) : gateway.notify("fault", { message })),
    };
    const registry: Registry = createRegistry(backend);
    backend.config.replace(hello.hostConfig);
    await register(backend, registry);
    const registration = await describe(backend, registry);
    registry.open = false;
    serveCalls(backend, registry);
    return { ...registration, warnings, faults };
  });
}

async function register(backend: Backend, registry: Registry): Promise<void> {
  const { hello, engine, warn } = backend;
  const api = createApi(backend, registry);
  // The handlers of hook folders come last among the entries, in the folders' order.
  const handlers = (hello.hookFolders ?? []).filter((folder) => !folder.problem);
  let entries: unknown[] = [];
  const handlerOf = (folder: HookFolder) => entries.at(handlers.indexOf(folder) - handlers.length);
  const bridge: Bridge = {
    warn,
    logger: backend.logger,
    loadWebMedia: (source, limit) =>
      require<typeof import("./runtime.ts")>("./runtime.ts").mediaRuntime(backend).loadWebMedia(source, limit),
    registerRoute: api.registerHttpRoute,
    registerHookFolders: (dir) => registry.hooks.registerFolders(dir, handlerOf),
  };
  Reflect.set(globalThis, bridgeKey, bridge);
  const plugin = { backend, methods: registry.methods, version: () => Reflect.get(api.runtime, "version") };
  standIn.find = (argv) =>
    require<typeof import("./stand-in/index.ts")>("./stand-in/index.ts").findStandIn(plugin, argv);
  entries = await engine.importEntries(hello.env ?? {});
  for (const exports of entries.slice(0, entries.length - handlers.length)) await findRegister(exports)(api);
  // A hook folder that is a plugin of its own has no other entry to ask for it.
  if (entries.length === handlers.length) bridge.registerHookFolders(hello.rootDir);
}

async function describe(backend: Backend, registry: Registry): Promise<Omit<Registration, "warnings" | "faults">> {
  const { tools, commands, methods, hooks, services, routes, channels, cli, providers } = registry;
  const toolFactories = await tools.describeFactories(backend.hello.sampleCaller);
  const cliCommands = await cli.describe();
  const hasJobs = services.ids.length > 0 || channels.specs.some((channel) => channel.configured);
  if (hasJobs) routes.expectLate();
  // Node counts a finished request as active until its turn of the loop is over.
  if (backend.engine.hasBackgroundWork()) await new Promise((resolve) => setTimeout(resolve));
  return {
    tools: tools.specs,
    toolFactories,
    commands: commands.specs,
    methods: methods.specs,
    hooks: hooks.specs,
    services: services.ids,
    routes: routes.specs,
    channels: channels.specs,
    cli: cliCommands,
    logins: providers.specs,
    resident: hasJobs || backend.engine.hasBackgroundWork(),
    readsHostConfig: backend.config.wasRead,
  };
}

function serveCalls({ gateway, config }: Backend, registry: Registry): void {
  const { tools, commands, methods, hooks, services, routes, channels, cli, providers } = registry;
  const ownerOf = ({ kind }: Job) => (kind === "channel" ? channels : services);
  gateway.handle("config.changed", config.replace.bind(config));
  gateway.handle<{ factory: number; caller: Caller }>("tools.make", (it) => tools.make(it.factory, it.caller));
  gateway.handle<Parameters<typeof tools.call>[0]>("tool.call", (call, request) =>
    tools.call(call, request.signal, (partial) => {
      if (call.progress) gateway.notify("tool.progress", { progress: call.progress, ...toProgress(partial) });
    }),
  );
  gateway.handle("command.run", commands.run.bind(commands));
  gateway.handle("method.call", methods.call.bind(methods));
  gateway.handle("hook.run", hooks.run.bind(hooks));
  gateway.handle("http.serve", routes.serve.bind(routes));
  gateway.handle("channel.send", channels.send.bind(channels));
  gateway.handle("cli.run", cli.run.bind(cli));
  gateway.handle<Job>("job.start", (job) => ownerOf(job).start(job.id));
  gateway.handle<Job>("job.stop", (job) => ownerOf(job).stop(job.id));
  gateway.handle<{ provider: string; method: string }>("login.run", (it) => providers.login(it.provider, it.method));
}

/** Looks through an ES module's default export, and a CommonJS module's inside that. */
function findRegister(exports: unknown): (api: unknown) => unknown {
  const inner = isRecord(exports) ? exports.default : undefined;
  const innermost = isRecord(inner) ? inner.default : undefined;
  for (const candidate of [innermost, inner, exports]) {
    const register = isRecord(candidate) ? (candidate.register ?? candidate.activate) : candidate;
    if (typeof register === "function") return (api) => register.call(candidate, api);
  }
  throw new Error(
    "the entry file exports no plugin; add `export default function register(api) {…}` " +
      "or `export default { register(api) {…} }`",
  );
}
