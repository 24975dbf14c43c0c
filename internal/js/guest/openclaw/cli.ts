import { describe } from "../peer.ts";
import type { CliSpec } from "../protocol.ts";
import type { Backend } from "./backend.ts";
import type { Command } from "./commander.ts";
import { attach } from "./terminal.ts";

const commander = () => require<typeof import("./commander.ts")>("./commander.ts");

export type Registrar = (context: {
  program: Command;
  config: unknown;
  workspaceDir?: string;
  logger: unknown;
}) => unknown;

export interface CliOptions {
  commands?: string[];
  descriptors?: { name: string; description?: string }[];
}

export class Cli {
  readonly #registrars: { registrar: Registrar; declared: CliSpec[] }[] = [];
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  add(registrar: Registrar, { commands = [], descriptors = [] }: CliOptions): void {
    const names = new Set([...commands, ...descriptors.map(({ name }) => name)]);
    const about = (name: string) => descriptors.find((described) => described.name === name)?.description ?? "";
    this.#registrars.push({ registrar, declared: [...names].map((name) => ({ name, description: about(name) })) });
  }

  /** Names the commands: as the plugin declared them, or else by building them. */
  async describe(): Promise<CliSpec[]> {
    const specs = [];
    for (const { registrar, declared } of this.#registrars) {
      try {
        const built = declared.length > 0 ? [] : (await this.#build([registrar])).commands;
        specs.push(...declared, ...built.map((it) => ({ name: it.name(), description: String(it.description()) })));
      } catch (thrown) {
        this.#backend.fault(`its CLI commands were dropped: ${describe(thrown)}`);
      }
    }
    return specs.filter(({ name }, index, all) => all.findIndex((other) => other.name === name) === index);
  }

  async #build(registrars: Registrar[]): Promise<Command> {
    const { config, hello } = this.#backend;
    const program = new (commander().Command)("chela");
    const logger = { debug: this.#backend.logger.debug, info: console.log, warn: console.warn, error: console.error };
    for (const registrar of registrars) {
      await registrar({ program, config: config.read(), workspaceDir: hello.sampleCaller.workspace, logger });
    }
    return program;
  }

  async run(words: string[]): Promise<number> {
    const { engine } = this.#backend;
    const busyAnyway = engine.hasBackgroundWork();
    const streams = attach(this.#backend);
    try {
      await (await this.#build(this.#registrars.map(({ registrar }) => registrar))).run(words);
    } catch (thrown) {
      if (!(thrown instanceof commander().Stop)) throw thrown;
      (thrown.code === 0 ? console.log : console.error)(thrown.message);
      return thrown.code;
    }
    // As in Node, a command is over when the work that it left running is.
    while (!busyAnyway && engine.hasBackgroundWork()) await new Promise((resolve) => setTimeout(resolve, 10));
    return streams.exitCode();
  }
}
