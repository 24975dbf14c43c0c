// The messages between the gateway and a plugin's process. They mirror internal/remote/protocol.

export interface Caller {
  agentId?: string;
  workspace?: string;
  sessionKey?: string;
  sessionId?: string;
  runId?: string;
  channel?: string;
  accountId?: string;
  senderId?: string;
  owner?: boolean;
}

export interface Hello {
  id: string;
  name: string;
  version: string;
  description: string;
  rootDir: string;
  source: string;
  config: Record<string, unknown>;
  env: Record<string, string> | null;
  hostConfig: Record<string, unknown>;
  /** Who tool factories are tried for, to learn their tools' names. */
  sampleCaller: Caller;
  hookFolders: HookFolder[] | null;
}

export interface Registration {
  tools: ToolSpec[];
  toolFactories: { names: string[] }[];
  commands: CommandSpec[];
  methods: MethodSpec[];
  hooks: HookSpec[];
  services: string[];
  routes: RouteSpec[];
  channels: ChannelSpec[];
  cli: CliSpec[];
  logins: LoginSpec[];
  warnings: string[];
  faults: string[];
  resident: boolean;
  readsHostConfig: boolean;
}

export interface ToolSpec {
  name: string;
  description: string;
  schema: unknown;
  optional: boolean;
  ownerOnly: boolean;
}

export interface CommandSpec {
  name: string;
  description: string;
  acceptsArgs: boolean;
  public: boolean;
}

export interface MethodSpec {
  name: string;
  scope: string;
}

export interface ToolCall {
  id: string;
  name: string;
  args: Record<string, unknown>;
  caller: Caller;
  /** The index of the factory that makes the tool, if one does. */
  factory?: number;
  /** Set if someone listens for "tool.progress", which must then repeat it. */
  progress?: number;
}

export type Part = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export interface ToolResult {
  content: Part[];
  details?: unknown;
  isError?: boolean;
}

export interface CommandCall {
  name: string;
  body: string;
  args?: string;
  caller: Caller;
}

export interface Reply {
  text: string;
  mediaUrls: string[];
}

export interface MethodCall {
  name: string;
  params?: Record<string, unknown> | null;
}

export interface MethodAnswer {
  ok: boolean;
  payload?: unknown;
  error?: { code: string; message: string; details?: unknown };
}

export interface HookSpec {
  event: string;
  name: string;
  priority: number;
  timeoutMs: number;
}

export interface Message {
  role: string;
  content: { type: string; text?: string }[] | null;
  model?: string;
  toolName?: string;
  toolCallId?: string;
  toolCalls?: { id: string; name: string; args: string; opaque?: unknown }[];
}

export interface HookEvent {
  name: string;
  caller: Caller;
  text?: string;
  tool?: { callId: string; name: string; args: unknown; result?: ToolResult; error?: string; durationMs?: number };
  prompt?: { system: string; message: string; context?: string; instructions?: string; model?: string };
  handled?: boolean;
  message?: Message;
  messages?: Message[];
  count?: number;
  tokenBudget?: number;
  toolNames?: string[];
  error?: string;
  durationMs?: number;
  request?: { model: string; system?: string; messages: Message[] };
  reply?: { message: Message; usage: unknown };
}

export interface HookCall {
  index: number;
  event: HookEvent;
}

/** What a handler changes. What it leaves out stays as it is. */
export interface HookChange {
  block?: string;
  ask?: string;
  args?: unknown;
  text?: string;
  system?: string;
  context?: string;
  model?: string;
  tools?: string[];
  handled?: boolean;
  content?: unknown;
  messages?: Message[];
}

export interface HookFolder {
  dir: string;
  events: string[];
  export: string;
  problem?: string;
}

export interface Job {
  kind: "service" | "channel";
  id: string;
}

export interface RouteSpec {
  /** Empty for a handler that is offered each request that nothing else claims. */
  path: string;
  prefix: boolean;
  public: boolean;
}

export interface HttpRequest {
  index: number;
  method: string;
  url: string;
  headers: Record<string, string>;
  remoteAddress: string;
  /** In base64, as is a response's. */
  body: string | null;
}

export interface HttpResponse {
  handled: boolean;
  status?: number;
  headers?: Record<string, string[]>;
  body?: string;
}

export interface ChannelSpec {
  id: string;
  aliases: string[];
  configured: boolean;
}

export interface ChannelMessage {
  channel: string;
  accountId?: string;
  peerId: string;
  text: string;
  id?: string;
  peerName?: string;
  groupId?: string;
  threadId?: string;
  mentioned?: boolean;
}

export interface CliSpec {
  name: string;
  description: string;
}

export interface LoginSpec {
  provider: string;
  label: string;
}

export interface Credentials {
  key: string;
  settings: unknown;
  defaultModel: string;
  notes: string[];
}
