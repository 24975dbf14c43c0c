/** What Chela lacks, as opposed to a mistake in the command. It shows in the plugin's warnings. */
export class Unsupported extends Error {}

const aliases: Record<string, string> = { "-m": "--message", "-t": "--target", "--to": "--target" };

/** The words after a subcommand. An option that is not listed is refused, since ignoring it would change the meaning. */
export class Arguments {
  readonly operands: string[] = [];
  readonly json: boolean = false;
  readonly #values = new Map<string, string>();

  constructor(words: string[], options: string[], switches: string[] = []) {
    const rest = [...words];
    for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
      if (word === "--json") this.json = true;
      else if (switches.includes(word)) this.#values.set(word, "");
      else if (word.startsWith("-")) this.#take(word, rest, options);
      else this.operands.push(word);
    }
  }

  #take(word: string, rest: string[], options: string[]): void {
    const [given = "", ...inline] = word.split("=");
    const name = aliases[given] ?? given;
    if (!options.includes(name)) throw new Unsupported(`the option ${given} is not supported`);
    const value = inline.length > 0 ? inline.join("=") : rest.shift();
    if (value === undefined) throw new Error(`${given} needs a value`);
    this.#values.set(name, value);
  }

  has(name: string): boolean {
    return this.#values.has(name);
  }

  optional(name: string): string | undefined {
    return this.#values.get(name);
  }

  required(name: string): string {
    const value = this.optional(name);
    if (!value) throw new Error(`${name} is required`);
    return value;
  }
}
