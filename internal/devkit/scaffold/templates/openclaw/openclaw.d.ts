// Generated from Chela's source: the part of OpenClaw's plugin API that it implements.
// Types are dropped when a plugin loads. Delete this file if you install the openclaw package, which has its own.
declare module "openclaw/plugin-sdk/plugin-entry" {
  export interface OpenClawPluginApi extends Omit<CreateApiResult, "on"> {
    on<Name extends keyof HookEvents>(
      name: Name,
      handler: (event: HookEvents[Name], context: Parameters<HookHandler>[1]) => unknown,
      options?: HookOptions,
    ): void;
  }

  /** Makes the object that a plugin's `register` gets. */
  export type CreateApiResult = {
    registerTool: (tool: Tool | ToolFactory, options?: ToolOptions) => void;
    registerCommand: (command: Command) => void;
    registerGatewayMethod: (
      name: string,
      handler: MethodHandler,
      options?: {
        scope?: string;
      },
    ) => void;
    on: (name: string, handler: HookHandler, options?: HookOptions) => void;
    registerHook: (events: string | string[], handler: HookHandler) => void;
    registerService: (service: Service) => void;
    registerHttpHandler: (handler: RouteHandler) => void;
    registerChannel: (
      channel:
        | Channel
        | {
            plugin: Channel;
          },
    ) => void;
    registerCli: (registrar: Registrar, options?: CliOptions) => void;
    registerProvider: (provider: Provider) => void;
    registerContextEngine: (id: string, factory: EngineFactory) => void;
    registerMemoryCapability: (capability: unknown) => void;
    registerMemoryPromptSection: (builder: unknown) => void;
    registerHttpRoute: (route: Route) => void | (() => void);
    id: string;
    name: string;
    version: string;
    description: string;
    source: string;
    rootDir: string;
    registrationMode: string;
    pluginConfig: Record<string, unknown>;
    logger: Record<LogLevel, (...values: unknown[]) => void>;
    resolvePath: (path: string) => string;
    config: {
      [x: string]: unknown;
    };
    runtime: object;
  };

  /** A tool has `parameters` and `execute`, or Clawdbot's `inputSchema` and `handler`. */
  export interface Tool {
    name: string;
    label?: string;
    description?: string;
    ownerOnly?: boolean;
    parameters?: unknown;
    execute?(toolCallId: string, params: unknown, signal: AbortSignal, onUpdate: (partial: unknown) => void): unknown;
    inputSchema?: unknown;
    handler?(call: {
      params: unknown;
      context: ToolContext & {
        toolCallId: string;
        signal: AbortSignal;
      };
    }): unknown;
  }

  export type ToolContext = ToolContextResult;

  export type ToolContextResult = {
    readonly config: {
      [x: string]: unknown;
    };
    readonly runtimeConfig: {
      [x: string]: unknown;
    };
    workspaceDir: string | undefined;
    agentId: string | undefined;
    sessionKey: string | undefined;
    sessionId: string | undefined;
    messageChannel: string | undefined;
    agentAccountId: string | undefined;
    requesterSenderId: string | undefined;
    senderIsOwner: boolean;
    deliveryContext: {
      channel: string | undefined;
      to: string | undefined;
      accountId: string | undefined;
    };
    sandboxed: boolean;
  };

  export type ToolFactory = (context: ToolContext) => Made | Promise<Made>;

  export type Made = Tool | Tool[] | null | undefined;

  export interface ToolOptions {
    name?: string;
    names?: string[];
    optional?: boolean;
  }

  export interface Command {
    name: string;
    description?: string;
    acceptsArgs?: boolean;
    requireAuth?: boolean;
    handler(context: CommandContextResult): unknown;
  }

  export type CommandContextResult = {
    senderId: string | undefined;
    from: string | undefined;
    channel: string | undefined;
    accountId: string | undefined;
    agentId: string | undefined;
    sessionKey: string | undefined;
    isAuthorizedSender: boolean;
    args: string | undefined;
    commandBody: string;
    config: {
      [x: string]: unknown;
    };
  };

  export type MethodHandler = (call: {
    req: {
      type: "req";
      method: string;
      params: Record<string, unknown>;
    };
    params: Record<string, unknown>;
    client: null;
    context: Record<string, never>;
    respond(ok: boolean, payload?: unknown, error?: unknown): void;
  }) => unknown;

  export type HookHandler = (event: never, context: HookContextResult) => unknown;

  export type HookContextResult = {
    agentId: string | undefined;
    sessionKey: string | undefined;
    sessionId: string | undefined;
    runId: string | undefined;
    workspaceDir: string | undefined;
    messageProvider: string | undefined;
    channelId: string | undefined;
    accountId: string | undefined;
    conversationId: string | undefined;
    toolName: string | undefined;
    toolCallId: string | undefined;
  };

  export interface HookOptions {
    priority?: number;
    timeoutMs?: number;
  }

  export interface Service {
    id: string;
    start(context: ServiceContextResult): unknown;
    stop?(context: ServiceContextResult): unknown;
  }

  export type ServiceContextResult = {
    config: {
      [x: string]: unknown;
    };
    workspaceDir: string | undefined;
    stateDir: string;
    logger: Record<LogLevel, (...values: unknown[]) => void>;
  };

  export type LogLevel = "debug" | "info" | "warn" | "error";

  /** It gets the parts of Node's request and response that webhooks use. */
  export type RouteHandler = (request: object, response: object) => unknown;

  export interface Channel {
    id: string;
    meta?: {
      aliases?: string[];
    };
    config?: {
      listAccountIds?(config: Config): string[];
      resolveAccount?(config: Config, accountId: string): unknown;
      defaultAccountId?(config: Config): string;
      isConfigured?(account: unknown, config: Config): unknown;
    };
    gateway?: {
      startAccount?(context: object): unknown;
      stopAccount?(context: object): unknown;
    };
    outbound?: {
      textChunkLimit?: number;
      chunker?(text: string, limit: number): string[];
      sendText?(message: object): unknown;
    };
  }

  export type Config = Record<string, unknown>;

  export type Registrar = (context: {
    program: any;
    config: unknown;
    workspaceDir?: string;
    logger: unknown;
  }) => unknown;

  export interface CliOptions {
    commands?: string[];
    descriptors?: {
      name: string;
      description?: string;
    }[];
  }

  export interface Provider {
    id: string;
    label?: string;
    auth?: AuthMethod[];
    models?: unknown;
    catalog?: {
      run(context: object): unknown;
    };
  }

  export interface AuthMethod {
    id: string;
    label?: string;
    run(context: object): unknown;
  }

  export type EngineFactory = (context: { config: unknown; workspaceDir?: string }) => unknown;

  export interface Route {
    path: string;
    handler: RouteHandler;
    auth?: string;
    match?: string;
  }

  export type HookEvents = HookEventsResult;

  export type HookEventsResult = {
    before_tool_call: {
      toolName: string | undefined;
      params: unknown;
      toolCallId: string | undefined;
      runId: string | undefined;
    };
    after_tool_call: {
      toolName: string | undefined;
      params: unknown;
      toolCallId: string | undefined;
      runId: string | undefined;
      result: ToolResult | undefined;
      error: string | undefined;
      durationMs: number;
    };
    before_prompt_build: {
      prompt: string | undefined;
      messages: Message[];
    };
    before_agent_start: {
      prompt: string | undefined;
      messages: Message[];
    };
    before_model_resolve: {
      prompt: string | undefined;
      messages: Message[];
    };
    before_dispatch: {
      content: string | undefined;
      channel: string | undefined;
      sessionKey: string | undefined;
      senderId: string | undefined;
    };
    agent_end: {
      messages: Message[];
      success: boolean;
      error: string | undefined;
      durationMs: number;
      runId: string | undefined;
    };
    subagent_ended: {
      [x: string]: unknown;
    };
    message_received: {
      from: string | undefined;
      content: string;
      timestamp: number;
    };
    message_sending: {
      to: string | undefined;
      content: string;
    };
    message_sent: {
      to: string | undefined;
      content: string | undefined;
      success: boolean;
    };
    before_message_write: {
      message: Message | undefined;
    };
    tool_result_persist: {
      message: Message;
      toolName: string | undefined;
      toolCallId: string | undefined;
    };
    session_start: {
      sessionId: string | undefined;
      sessionKey: string | undefined;
      messageCount: number;
    };
    session_end: {
      sessionId: string | undefined;
      sessionKey: string | undefined;
      messageCount: number;
      reason: string;
    };
    before_reset: {
      messages: Message[];
      reason: string;
    };
    before_compaction: {
      messages: Message[];
      messageCount: number;
    };
    after_compaction: {
      messageCount: number;
      compactedCount: number | undefined;
    };
    llm_input: {
      runId: string | undefined;
      sessionId: string | undefined;
      provider: string | undefined;
      model: string;
      systemPrompt: string | undefined;
      prompt: string;
      historyMessages: Message[];
    };
    llm_output: {
      runId: string | undefined;
      sessionId: string | undefined;
      provider: string | undefined;
      model: string;
      assistantTexts: string[];
      usage: unknown;
    };
    gateway_start: {
      port: any;
    };
    gateway_stop: {};
  };

  export interface ToolResult {
    content: Part[];
    details?: unknown;
    isError?: boolean;
  }

  export type Part =
    | {
        type: "text";
        text: string;
      }
    | {
        type: "image";
        data: string;
        mimeType: string;
      };

  export interface Message {
    role: string;
    content:
      | {
          type: string;
          text?: string;
        }[]
      | null;
    model?: string;
    toolName?: string;
    toolCallId?: string;
    toolCalls?: {
      id: string;
      name: string;
      args: string;
      opaque?: unknown;
    }[];
  }
}

declare module "openclaw/plugin-sdk" {
  export * from "openclaw/plugin-sdk/plugin-entry";
}
