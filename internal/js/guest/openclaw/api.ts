import type { Backend } from "./backend.ts";
import { type Channel, Channels } from "./channels.ts";
import { Cli, type CliOptions, type Registrar } from "./cli.ts";
import { type Command, Commands } from "./commands.ts";
import type { EngineFactory } from "./context-engine.ts";
import { type HookHandler, type HookOptions, Hooks } from "./hooks.ts";
import { type MethodHandler, Methods } from "./methods.ts";
import { nodeModule } from "./node.ts";
import { type Provider, Providers } from "./providers.ts";
import { type Route, type RouteHandler, Routes } from "./routes.ts";
import { type Service, Services } from "./services.ts";
import { type Tool, type ToolFactory, type ToolOptions, Tools } from "./tools.ts";

const contextEngine = () => require<typeof import("./context-engine.ts")>("./context-engine.ts");
const memory = () => require<typeof import("./memory.ts")>("./memory.ts");

/** Everything that a plugin registers, by kind. */
export function createRegistry(backend: Backend) {
  return {
    /** False once `register` has finished. */
    open: true,
    tools: new Tools(backend),
    commands: new Commands(backend.config, backend.fault),
    methods: new Methods(backend.fault),
    hooks: new Hooks(backend),
    services: new Services(backend),
    routes: new Routes(backend),
    channels: new Channels(backend),
    cli: new Cli(backend),
    providers: new Providers(backend),
  };
}

export type Registry = ReturnType<typeof createRegistry>;

/** Makes the object that a plugin's `register` gets. */
export function createApi(backend: Backend, registry: Registry) {
  const { hello, warn } = backend;
  const registrars = {
    registerTool: (tool: Tool | ToolFactory, options?: ToolOptions) => registry.tools.add(tool, options ?? {}),
    registerCommand: (command: Command) => registry.commands.add(command),
    registerGatewayMethod: (name: string, handler: MethodHandler, options?: { scope?: string }) =>
      registry.methods.add(name, handler, options?.scope),
    on: (name: string, handler: HookHandler, options?: HookOptions) => registry.hooks.on(name, handler, options ?? {}),
    registerHook: (events: string | string[], handler: HookHandler) => registry.hooks.register(events, handler),
    registerService: (service: Service) => registry.services.add(service),
    registerHttpHandler: (handler: RouteHandler) => registry.routes.addCatchAll(handler),
    registerChannel: (channel: Channel | { plugin: Channel }) => registry.channels.add(channel),
    registerCli: (registrar: Registrar, options?: CliOptions) => registry.cli.add(registrar, options ?? {}),
    registerProvider: (provider: Provider) => registry.providers.add(provider),
    registerContextEngine: (id: string, factory: EngineFactory) =>
      contextEngine().addContextEngine(backend, registry.hooks, id, factory),
    registerMemoryCapability: (capability: unknown) => memory().addCapability(backend, registry.hooks, capability),
    registerMemoryPromptSection: (builder: unknown) => memory().addPromptSection(backend, registry.hooks, builder),
  };
  const onlyWhileOpen = Object.entries(registrars).map(([name, register]) => [
    name,
    (...values: unknown[]) =>
      registry.open
        ? Reflect.apply(register, undefined, values)
        : warn(`api.${name} was called after register() had finished, so it had no effect`),
  ]);
  let runtime: object | undefined;

  const api = {
    ...(Object.fromEntries(onlyWhileOpen) as typeof registrars),
    registerHttpRoute: (route: Route) => (registry.open ? registry.routes.add(route) : registry.routes.addLate(route)),
    id: hello.id,
    name: hello.name,
    version: hello.version,
    description: hello.description,
    source: hello.source,
    rootDir: hello.rootDir,
    registrationMode: "full",
    pluginConfig: hello.config,
    logger: backend.logger,
    resolvePath: (path: string) => resolvePath(backend, path),
    get config() {
      return backend.config.read();
    },
    get runtime() {
      runtime ??= require<typeof import("./runtime.ts")>("./runtime.ts").createRuntime(backend, registry.channels);
      return runtime;
    },
  };

  // A registration that we lack costs the plugin that one feature, and its status says so.
  const lacking = (plain: object, member: string | symbol) =>
    typeof member === "string" && /^register[A-Z]/.test(member)
      ? () => reportLacking(backend, member, Object.keys(api))
      : Reflect.get(plain, member);
  Object.setPrototypeOf(api, new Proxy({}, { get: lacking }));
  return api;
}

function reportLacking({ warn, fault }: Backend, member: string, known: string[]): void {
  const meant = known.find((name) => isOneSlipFrom(name.toLowerCase(), member.toLowerCase()));
  if (meant) fault(`the api has no "${member}" (did you mean "${meant}"?), so what it registers will never run`);
  else warn(`api.${member} is not supported, so what it registers will never run`);
}

/** A slip is a letter that is added, left out, changed, or swapped with the next. */
function isOneSlipFrom(right: string, typed: string): boolean {
  let same = 0;
  while (same < right.length && right[same] === typed[same]) same++;
  const [a, b] = [right.slice(same), typed.slice(same)];
  return a === b.slice(1) || [b, b.slice(1)].includes(a.slice(1)) || a === `${b[1]}${b[0]}${b.slice(2)}`;
}

/** A relative path is in the plugin's folder. That is read-only, so one that starts with a name not found there is in its home. */
function resolvePath(backend: Backend, path: string): string {
  const { rootDir, env } = backend.hello;
  if (/^~($|[/\\])/.test(path)) return `${env?.HOME}${path.slice(1)}`;
  if (/^([/\\]|[A-Za-z]:)/.test(path)) return path;
  const relative = path.replace(/^\.\//, "");
  const [first] = relative.split(/[/\\]/);
  const isShipped = first === ".." || nodeModule(backend, "fs").existsSync(`${rootDir}/${first}`);
  return `${isShipped ? rootDir : env?.HOME}/${relative}`;
}
