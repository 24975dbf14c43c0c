import type { Credentials, LoginSpec } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";
import { type Backend, failingByName } from "./backend.ts";
import { nodeModule } from "./node.ts";
import { attach } from "./terminal.ts";

interface AuthMethod {
  id: string;
  label?: string;
  run(context: object): unknown;
}

export interface Provider {
  id: string;
  label?: string;
  auth?: AuthMethod[];
  models?: unknown;
  catalog?: { run(context: object): unknown };
}

export class Providers {
  readonly #byId = new Map<string, Provider>();
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  get specs(): LoginSpec[] {
    return [...this.#byId.values()].map(({ id, label }) => ({ provider: id, label: stringOr(label, id) }));
  }

  add(provider: Provider): void {
    if (typeof provider?.id !== "string") this.#backend.fault("registerProvider needs an id; the provider was dropped");
    else this.#byId.set(provider.id, provider);
  }

  async login(id: string, methodId: string): Promise<Credentials> {
    attach(this.#backend);
    const provider = this.#byId.get(id);
    const config = this.#backend.config.read();
    const prompter = createPrompter(this.#backend);
    const method = await chooseMethod(provider?.auth ?? [], methodId, prompter);
    const context = {
      config,
      prompter,
      runtime: { log: console.log, error: console.error },
      // The plugin has no browser and no port of the owner's, as on a remote machine.
      isRemote: true,
      openUrl: async (url: string) => console.log(`Open this in your browser:\n${url}`),
      oauth: failingByName("ctx.oauth", { createVpsAwareHandlers: () => pasteHandlers(prompter) }, this.#backend.warn),
    };
    const result = method
      ? await method.run(context)
      : { profiles: [{ credential: { key: await prompter.text({ message: "API key" }) } }] };
    const { profiles, configPatch, defaultModel, notes } = isRecord(result) ? result : {};
    const credential = at(profiles, "0", "credential");
    const key = stringOr(
      at(credential, "key") ?? at(credential, "access") ?? at(credential, "token") ?? at(credential, "apiKey"),
    );
    const catalog = await provider?.catalog?.run({ config, env: {}, resolveProviderApiKey: () => ({ apiKey: key }) });
    const expiry =
      typeof at(credential, "expires") === "number"
        ? ["Chela does not refresh this token; sign in again when it expires."]
        : [];
    return {
      key,
      settings: at(configPatch, "models", "providers", id) ?? provider?.models ?? at(catalog, "provider"),
      defaultModel: stringOr(defaultModel),
      notes: [...(Array.isArray(notes) ? notes.map(String) : []), ...expiry],
    };
  }
}

function at(value: unknown, ...path: string[]): unknown {
  return path.reduce((inner, key) => (inner instanceof Object ? Reflect.get(inner, key) : undefined), value);
}

type Prompter = ReturnType<typeof createPrompter>;

async function chooseMethod(methods: AuthMethod[], id: string, prompter: Prompter): Promise<AuthMethod | undefined> {
  if (!id && methods.length < 2) return methods[0];
  const options = methods.map((method) => ({ value: method.id, label: method.label }));
  const chosen = id || (await prompter.select({ message: "How do you want to sign in?", options }));
  const method = methods.find((candidate) => candidate.id === chosen);
  if (!method)
    throw new Error(`there is no method ${chosen}; there are: ${methods.map((known) => known.id).join(", ")}`);
  return method;
}

function pasteHandlers(prompter: Prompter) {
  return {
    onAuth: async ({ url }: { url: string }) => console.log(`Open this in your browser:\n${url}`),
    onPrompt: ({ message }: { message: string }) => prompter.text({ message }),
  };
}

function createPrompter(backend: Backend) {
  let lines: AsyncIterator<string> | undefined;
  async function ask(message: string): Promise<string> {
    backend.gateway.notify("terminal.write", { stream: "stderr", text: `${message}: ` });
    const input = nodeModule(backend, "process").stdin;
    lines ??= nodeModule(backend, "readline").createInterface({ input })[Symbol.asyncIterator]();
    const { value, done } = await lines.next();
    if (done) throw new Error(`the input ended before "${message}" was answered`);
    return value.trim();
  }
  const say = async (...texts: unknown[]) => console.log(texts.filter(Boolean).reverse().join("\n"));
  return {
    intro: say,
    outro: say,
    note: say,
    progress: (label: string) => ({ update: say, stop: say, started: say(label) }),
    async text(question: {
      message: string;
      initialValue?: string;
      validate?(answer: string): unknown;
    }): Promise<string> {
      for (;;) {
        const answer = (await ask(question.message)) || (question.initialValue ?? "");
        const complaint = question.validate?.(answer);
        if (!complaint) return answer;
        console.error(complaint);
      }
    },
    async confirm({ message, initialValue = false }: { message: string; initialValue?: boolean }): Promise<boolean> {
      const answer = await ask(`${message} [${initialValue ? "Y/n" : "y/N"}]`);
      return answer === "" ? initialValue : /^y/i.test(answer);
    },
    async select({
      message,
      options,
    }: {
      message: string;
      options: { value: unknown; label?: string }[];
    }): Promise<unknown> {
      for (const [index, { value, label }] of options.entries()) console.log(`  ${index + 1}. ${label ?? value}`);
      for (;;) {
        const answer = await ask(message);
        const chosen = options[Number(answer || 1) - 1] ?? options.find(({ value }) => value === answer);
        if (chosen) return chosen.value;
      }
    },
  };
}
