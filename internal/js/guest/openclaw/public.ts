// What a plugin's author sees of the guest. internal/devkit/scaffold/declarations.mjs makes their declarations from it.

import type { createApi } from "./api.ts";
import type { HookHandler, HookOptions } from "./hooks.ts";
import type { Mapping, mappings } from "./typed-hooks.ts";

declare function eventsOf<All extends Record<string, Mapping>>(
  all: All,
): { [Name in keyof All]: NonNullable<ReturnType<All[Name]["show"]>> };

// As a function's result, the compiler writes the type out in full.
export const hookEvents = (all: typeof mappings) => eventsOf(all);

export type HookEvents = ReturnType<typeof hookEvents>;

export interface OpenClawPluginApi extends Omit<ReturnType<typeof createApi>, "on"> {
  on<Name extends keyof HookEvents>(
    name: Name,
    handler: (event: HookEvents[Name], context: Parameters<HookHandler>[1]) => unknown,
    options?: HookOptions,
  ): void;
}
