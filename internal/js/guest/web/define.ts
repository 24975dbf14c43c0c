// How our APIs present themselves to a plugin.

/** Names a method that gives what console.log should show of an object whose state is private. */
export const view = Symbol("view");

/** Sets a property as built-ins are set: hidden from enumeration, and free to overwrite. */
export function define(target: object, name: PropertyKey, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

/** Defines a property whose value is made when it is first read. */
export function defineLazily(target: object, name: PropertyKey, make: () => unknown): void {
  Object.defineProperty(target, name, {
    configurable: true,
    get() {
      const value = make();
      // Reflect's form does not throw, and the plugin may have frozen the target.
      Reflect.defineProperty(target, name, { value, writable: true, configurable: true });
      return value;
    },
    set(this: object | undefined, value) {
      define(this ?? target, name, value);
    },
  });
}

/** Gives classes their public names, which bundling may change, and the tags by which libraries know them. */
export function brand(classes: Record<string, { prototype: object }>): void {
  for (const [name, type] of Object.entries(classes)) {
    Object.defineProperty(type, "name", { value: name });
    Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
  }
}

export function unsupported(what: string): string {
  return `${what} is not supported by Chela's JavaScript engine`;
}

const onNode = 'to run an OpenClaw plugin on Node, set plugins.entries.ID.engine to "node"';

/** Adds methods that fail by name, where a missing one would only say "not a function". */
export function defineUnsupported(target: object, owner: string, names: string[]): void {
  for (const name of names) {
    // Not an arrow function, so that `new` fails in the same way.
    define(target, name, function lacking() {
      throw new TypeError(`${unsupported(`${owner}.${name}`)}; ${onNode}`);
    });
  }
}

/** Copies the named properties, for a {@link view}. */
export function pick<Source>(source: Source, names: (keyof Source)[]): object {
  return Object.fromEntries(names.map((name) => [name, source[name]]));
}
