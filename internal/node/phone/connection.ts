import type { Identity } from "./identity.ts";

export interface Call {
  id: string;
  command: string;
  paramsJSON?: string;
}

export interface Login {
  identity: Identity;
  name: string;
  commands: string[];
  /** The secret of a pairing code, and the token of an earlier pairing. */
  code: string;
  token: string;
}

export interface Listener {
  connected(newToken: string | undefined): void;
  /** Resolves to the members of the call's result. */
  called(call: Call): Promise<object>;
}

interface Refusal {
  message: string;
  details?: { code?: string };
}

type Frame =
  | { type: "event"; event: "connect.challenge"; payload: Challenge }
  | { type: "event"; event: "node.invoke.request"; payload: Call }
  | { type: "res"; event?: undefined; id: string; error?: Refusal; payload: { auth: { deviceToken?: string } } };

interface Challenge {
  nonce: string;
  ts: number;
}

/** The gateway ticks twice in this time. A page cannot ping, so silence is how it learns of a dead line. */
const silenceMs = 65_000;

async function connectParams(
  { identity, name, commands, code, token }: Login,
  { nonce, ts }: Challenge,
): Promise<object> {
  const client = { id: "node-host", mode: "node", version: "1", platform: "web", displayName: name };
  const signature = await identity.sign(
    ["v3", identity.id, client.id, client.mode, "node", "", ts, token || code, nonce, client.platform, ""].join("|"),
  );
  return {
    minProtocol: 4,
    maxProtocol: 4,
    role: "node",
    client,
    commands,
    caps: commands.map((command) => command.split(".")[0]),
    auth: { deviceToken: token, bootstrapToken: code },
    device: { id: identity.id, publicKey: identity.publicKey, signedAt: ts, nonce, signature },
  };
}

/** Resolves when the connection has ended, to the gateway's refusal if there was one. */
export function connect(login: Login, listener: Listener): Promise<Refusal | undefined> {
  const socket = new WebSocket(new URL("..", location.href).href.replace(/^http/, "ws"));
  const request = (id: string, method: string, params: object) =>
    socket.send(JSON.stringify({ type: "req", id, method, params }));
  return new Promise((resolve) => {
    const end = (refusal?: Refusal) => {
      clearTimeout(silence);
      socket.close();
      resolve(refusal);
    };
    let silence = setTimeout(end, silenceMs);
    socket.onclose = () => end();
    socket.onmessage = async ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(end, silenceMs);
      const frame: Frame = JSON.parse(data);
      if (frame.event === "connect.challenge") {
        request("connect", "connect", await connectParams(login, frame.payload));
      } else if (frame.event === "node.invoke.request") {
        const { id } = frame.payload;
        request(id, "node.invoke.result", { id, nodeId: login.identity.id, ...(await listener.called(frame.payload)) });
      } else if (frame.type === "res" && frame.id === "connect") {
        if (frame.error) end(frame.error);
        else listener.connected(frame.payload.auth.deviceToken);
      }
    };
  });
}
