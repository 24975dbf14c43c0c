// Plays the `openclaw` program inside the plugin's own process, where there is no token or other authority to borrow.

import { describe } from "../../peer.ts";
import type { Outcome, Performance } from "../../stand-in.ts";
import { Arguments, Unsupported } from "./arguments.ts";
import { type Line, shellLineOf, splitLine } from "./shell.ts";
import { type Plugin, subcommands } from "./subcommands.ts";

const programs = ["openclaw", "clawdbot", "moltbot"];

export function findStandIn(plugin: Plugin, argv: string[]): Performance | undefined {
  const shellLine = shellLineOf(argv);
  const program = shellLine?.split(/\s/, 1)[0] ?? argv[0] ?? "";
  if (!programs.includes(program)) return undefined;
  const line = shellLine === undefined ? { words: argv } : splitLine(shellLine);
  if (line) return perform(plugin, line);
  plugin.backend.warn(`${program} is not supported in a line that needs a shell, as for a pipe or a variable`);
  return undefined;
}

function perform(plugin: Plugin, { words: [program, ...words], stderr }: Line): Performance {
  const known = Object.entries(subcommands).find(([name]) => name.split(" ").every((word, at) => word === words[at]));
  // The rest of the line stays out of the warnings, as it may be a message or a key.
  const leading = words.slice(0, 2).filter((word, at) => at === 0 || /^[a-z][a-z-]*$/.test(word));
  const title = [program, ...(known ? [known[0]] : leading)].join(" ");

  const succeed = (text: string): Outcome => ({ code: 0, stdout: `${text}\n`, stderr: "" });
  const fail = (thrown: unknown): Outcome => {
    const problem = `${title}: ${thrown instanceof Error ? thrown.message : describe(thrown)}`;
    if (thrown instanceof Unsupported) plugin.backend.warn(problem);
    return { code: 1, stdout: stderr === "merged" ? `${problem}\n` : "", stderr: stderr ? "" : `${problem}\n` };
  };
  const parse = () => {
    if (!known) throw new Unsupported("this command is not supported by Chela");
    const [name, subcommand] = known;
    const rest = words.slice(name.split(" ").length);
    return { subcommand, args: new Arguments(rest, subcommand.options, subcommand.switches) };
  };

  return {
    async run() {
      try {
        const { subcommand, args } = parse();
        return succeed("now" in subcommand ? subcommand.now(plugin, args) : await subcommand.later(plugin, args));
      } catch (thrown) {
        return fail(thrown);
      }
    },
    runSync() {
      try {
        const { subcommand, args } = parse();
        if ("now" in subcommand) return succeed(subcommand.now(plugin, args));
        throw new Unsupported("the Sync forms are not supported; use spawn, exec or execFile");
      } catch (thrown) {
        return fail(thrown);
      }
    },
  };
}
