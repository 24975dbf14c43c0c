// `openclaw cron`, for the plugin's own jobs.

import { type Arguments, Unsupported } from "./arguments.ts";
import type { Plugin, Subcommand } from "./subcommands.ts";

const fields = {
  "--name": "name",
  "--description": "description",
  "--cron": "cron",
  "--every": "every",
  "--at": "at",
  "--tz": "tz",
  "--message": "prompt",
  "--channel": "channel",
  "--target": "to",
};

const jobOptions = {
  options: [...Object.keys(fields), "--timeout-seconds", "--session"],
  // These say only what is so anyway: slots are exact, a one-shot is not kept, and a reply goes where --to says or nowhere.
  switches: ["--exact", "--delete-after-run", "--announce", "--deliver", "--best-effort-deliver", "--no-deliver"],
};

function order(action: string): Subcommand {
  const later = async ({ backend }: Plugin, args: Arguments) => {
    if ((args.optional("--session") ?? "isolated") !== "isolated") {
      throw new Unsupported("a plugin's job runs only with --session isolated");
    }
    if (action === "edit" && args.has("--no-deliver")) throw new Unsupported("--no-deliver cannot be added later");
    const given = Object.fromEntries(Object.entries(fields).map(([option, field]) => [field, args.optional(option)]));
    if (args.has("--no-deliver")) given.to = undefined;
    const timeoutSeconds = Number(args.optional("--timeout-seconds") ?? 0);
    const params = { ...given, action, job: args.operands[0], timeoutSeconds };
    const answer = await backend.gateway.call<{ warnings?: string[] }>("gateway.jobs", params).result;
    for (const warning of answer.warnings ?? []) backend.warn(`cron ${action}: ${warning}`);
    return JSON.stringify(action === "remove" ? { ok: true, removed: true } : answer, null, 2);
  };
  const describesJob = action === "add" || action === "edit";
  return { ...(describesJob ? jobOptions : { options: [], switches: ["--all"] }), later };
}

export const cronSubcommands: Record<string, Subcommand> = {
  "cron add": order("add"),
  "cron edit": order("edit"),
  "cron enable": order("enable"),
  "cron disable": order("disable"),
  "cron list": order("list"),
  "cron rm": order("remove"),
  "cron remove": order("remove"),
};
