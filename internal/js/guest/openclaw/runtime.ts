// `api.runtime`.

import { describe } from "../peer.ts";
import type { Message } from "../protocol.ts";
import { stringOr } from "../values.ts";
import { type Backend, failingByName } from "./backend.ts";
import type { Channels } from "./channels.ts";
import { channelRuntime } from "./inbound.ts";
import { type Bytes, nodeModule } from "./node.ts";
import { stateDir } from "./services.ts";
import { speechRuntime } from "./speech.ts";
import { subagentRuntime } from "./subagents.ts";

type Fields = Record<string, unknown>;

interface CommandOptions {
  timeoutMs?: number;
  cwd?: string;
  input?: string;
  env?: Record<string, string>;
}

const mediaTypes: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  mp3: "audio/mpeg",
  ogg: "audio/ogg",
  wav: "audio/wav",
  mp4: "video/mp4",
  pdf: "application/pdf",
  txt: "text/plain",
};

export function createRuntime(backend: Backend, channels: Channels): object {
  const { config, gateway, logger, warn } = backend;
  const media = mediaRuntime(backend);
  const save = async (next: Fields) => {
    const changes = config.adoptOwn(backend.hello.id, next, warn);
    await gateway.call("gateway.saveConfig", changes).result;
  };
  const runAgent = async ({ sessionId, sessionKey, prompt, extraSystemPrompt }: Fields) => {
    const began = Date.now();
    const said = {
      conversation: stringOr(sessionId ?? sessionKey, "main"),
      text: [extraSystemPrompt, prompt].filter(Boolean).join("\n\n"),
    };
    const text = await gateway.call<string>("gateway.converse", said).result;
    return { payloads: [{ text }], meta: { durationMs: Date.now() - began } };
  };
  const runtime = {
    // The release of OpenClaw whose API this follows, as plugins compare it with their own.
    version: "2026.9.6",
    config: {
      loadConfig: () => config.read(),
      current: () => config.read(),
      writeConfigFile: save,
      replaceConfigFile: ({ nextConfig }: { nextConfig: Fields }) => save(nextConfig),
    },
    state: { resolveStateDir: () => stateDir(backend) },
    logging: { shouldLogVerbose: () => false, getChildLogger: () => logger },
    system: {
      runCommandWithTimeout: (argv: string[], options: number | CommandOptions) =>
        runCommand(backend, argv, typeof options === "number" ? { timeoutMs: options } : (options ?? {})),
      enqueueSystemEvent(text: string, options?: { sessionKey?: string }) {
        const note = { conversation: options?.sessionKey, text };
        gateway.call("gateway.remind", note).result.catch((thrown) => warn(describe(thrown)));
        return true;
      },
    },
    media,
    llm: { complete: (request: Completion) => complete(backend, request) },
    tts: speechRuntime(backend, media.saveMediaBuffer),
    agent: {
      runEmbeddedPiAgent: runAgent,
      runEmbeddedAgent: runAgent,
      resolveAgentWorkspaceDir: () => backend.hello.sampleCaller.workspace,
    },
    subagent: subagentRuntime(backend),
    channel: { ...channelRuntime(backend, channels), media: { ...media } },
  };
  return failingByName("api.runtime", runtime, warn);
}

interface Completion {
  systemPrompt?: string;
  messages?: { role: string; content: string }[];
}

async function complete({ gateway }: Backend, { systemPrompt, messages = [] }: Completion) {
  const isSystem = ({ role }: { role: string }) => role === "system";
  const { message, usage } = await gateway.call<{ message: Message; usage: unknown }>("gateway.complete", {
    system: [systemPrompt, ...messages.filter(isSystem).map(({ content }) => content)].filter(Boolean).join("\n\n"),
    messages: messages
      .filter((said) => !isSystem(said))
      .map(({ role, content }) => ({ role, content: [{ type: "text", text: content }] })),
  }).result;
  const [provider, ...model] = (message.model ?? "").split("/");
  return { text: (message.content ?? []).map((part) => part.text).join(""), provider, model: model.join("/"), usage };
}

function runCommand(backend: Backend, [program = "", ...args]: string[], options: CommandOptions) {
  return new Promise((resolve, reject) => {
    const env = { ...nodeModule(backend, "process").env, ...options.env };
    const child = nodeModule(backend, "child_process").spawn(program, args, { cwd: options.cwd, env });
    const output = { stdout: [] as Bytes[], stderr: [] as Bytes[] };
    let killed = false;
    const kill = () => {
      killed = true;
      child.kill("SIGKILL");
    };
    const timer = options.timeoutMs ? setTimeout(kill, options.timeoutMs) : undefined;
    child.stdout.on("data", (chunk: Bytes) => output.stdout.push(chunk));
    child.stderr.on("data", (chunk: Bytes) => output.stderr.push(chunk));
    child.stdin.on("error", () => {}).end(options.input); // A program need not read its input.
    child.on("error", (error: Error) => {
      clearTimeout(timer);
      reject(error);
    });
    child.on("close", (code: number | null, signal: string | null) => {
      clearTimeout(timer);
      const text = (parts: Bytes[]) => nodeModule(backend, "buffer").Buffer.concat(parts).toString();
      const termination = killed ? "timeout" : signal ? "signal" : "exit";
      resolve({
        pid: child.pid,
        stdout: text(output.stdout),
        stderr: text(output.stderr),
        code,
        signal,
        killed,
        termination,
      });
    });
  });
}

/** Works through the plugin's own fetch and files, and so within its grants. */
export function mediaRuntime(backend: Backend) {
  const within = (buffer: Bytes, maxBytes?: unknown) => {
    if (typeof maxBytes === "number" && buffer.length > maxBytes)
      throw new Error(`the media is over ${maxBytes} bytes`);
    return buffer;
  };
  const typeOf = (name: string) => mediaTypes[name.split(".").pop()?.toLowerCase() ?? ""];

  async function loadWebMedia(source: string, limit?: number | { maxBytes?: number }) {
    const fileName =
      source
        .replace(/[?#].*/, "")
        .split("/")
        .pop() ?? "";
    let buffer: Bytes;
    let contentType = typeOf(fileName);
    if (/^https?:/i.test(source)) {
      const response = await fetch(source);
      if (!response.ok) throw new Error(`could not fetch the media: HTTP ${response.status}`);
      buffer = nodeModule(backend, "buffer").Buffer.from(await response.arrayBuffer());
      contentType = response.headers.get("content-type")?.split(";")[0] ?? contentType;
    } else {
      buffer = nodeModule(backend, "fs").readFileSync(source.replace(/^file:\/\//, ""));
    }
    const kind = /^(image|audio|video)\//.exec(contentType ?? "")?.[1] ?? "document";
    return { buffer: within(buffer, typeof limit === "object" ? limit.maxBytes : limit), contentType, kind, fileName };
  }

  return {
    loadWebMedia,
    fetchRemoteMedia: ({ url, maxBytes }: { url: string; maxBytes?: number }) => loadWebMedia(url, maxBytes),
    async saveMediaBuffer(buffer: Bytes, contentType?: string, folder = "inbound", maxBytes?: number) {
      const extension = Object.keys(mediaTypes).find((key) => contentType?.startsWith(mediaTypes[key] ?? "")) ?? "bin";
      const [dir, id] = [`${stateDir(backend)}/media/${folder}`, `${crypto.randomUUID()}.${extension}`];
      const fs = nodeModule(backend, "fs");
      fs.mkdirSync(dir, { recursive: true });
      fs.writeFileSync(`${dir}/${id}`, within(buffer, maxBytes));
      return { id, path: `${dir}/${id}`, size: buffer.length, contentType };
    },
  };
}
