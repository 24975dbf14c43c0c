import type { CommandCall, CommandSpec, Reply } from "../protocol.ts";
import { isRecord, stringOr } from "../values.ts";
import type { HostConfig } from "./host-config.ts";

export interface Command {
  name: string;
  description?: string;
  acceptsArgs?: boolean;
  requireAuth?: boolean;
  handler(context: ReturnType<typeof commandContext>): unknown;
}

const replyFields = ["text", "mediaUrl", "mediaUrls", "channelData"];

function commandContext({ body, args, caller }: CommandCall, config: HostConfig) {
  return {
    senderId: caller.senderId,
    from: caller.senderId,
    channel: caller.channel,
    accountId: caller.accountId,
    agentId: caller.agentId,
    sessionKey: caller.sessionKey,
    isAuthorizedSender: caller.owner === true,
    args,
    commandBody: body,
    config: config.read(),
  };
}

export class Commands {
  readonly specs: CommandSpec[] = [];
  readonly #byName = new Map<string, Command>();
  readonly #config: HostConfig;
  readonly #fault: (message: string) => void;

  constructor(config: HostConfig, fault: (message: string) => void) {
    this.#config = config;
    this.#fault = fault;
  }

  add(command: Command): void {
    if (typeof command?.name !== "string" || typeof command.handler !== "function") {
      this.#fault("registerCommand needs a name and a handler function; the command was dropped");
      return;
    }
    const name = command.name.trim().replace(/^\//, "");
    if (!this.#byName.has(name)) this.#byName.set(name, command);
    this.specs.push({
      name,
      description: stringOr(command.description),
      acceptsArgs: command.acceptsArgs === true,
      public: command.requireAuth === false,
    });
  }

  async run(call: CommandCall): Promise<Reply> {
    const command = this.#byName.get(call.name);
    if (!command) throw new Error(`the plugin no longer offers the command /${call.name}`);
    const reply = await command.handler(commandContext(call, this.#config));
    if (!isRecord(reply)) return { text: stringOr(reply), mediaUrls: [] };
    const mediaUrls = [reply.mediaUrls ?? reply.mediaUrl].flat().filter((url) => typeof url === "string");
    // Some return plain data, which is better shown than lost.
    const isData = Object.keys(reply).length > 0 && !replyFields.some((field) => field in reply);
    return { text: isData ? JSON.stringify(reply, null, 2) : stringOr(reply.text), mediaUrls };
  }
}
