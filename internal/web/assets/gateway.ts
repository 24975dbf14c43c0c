/** What an action came to. See outcome in web.go. */
export interface Outcome {
  error?: string;
  field?: string;
  toast?: string;
  go?: string;
  output?: string;
  dialog?: string;
  download?: { name: string; data: string };
  key?: string;
}

/** What the gateway says unasked. See notice in tab.go. */
interface Notice {
  tab?: string;
  stale?: string;
  toast?: string;
  progress?: string;
  conversation?: string;
  draft?: string;
}

type State = "online" | "offline" | "signed out";

const statusSignedOut = 4401;
/** Two heartbeats and a bit. */
const silenceLimit = 50_000;
const longestRetry = 3000;

let tab = "";
let socket: WebSocket | undefined;
let timer = 0;
let retry = 0;

export const listeners = { state: (_: State): void => {}, notice: (_: Notice): void => {} };

const key = (): string => localStorage.getItem("key") ?? "";

function disconnect(): void {
  clearTimeout(timer);
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close();
  }
  socket = undefined;
  tab = "";
}

function hangUp(state: State): void {
  disconnect();
  if (state === "signed out") localStorage.removeItem("key");
  else {
    retry = Math.min(2 * retry + 100, longestRetry);
    timer = setTimeout(connect, retry);
  }
  listeners.state(state);
}

export function connect(): void {
  disconnect();
  if (!key()) {
    hangUp("signed out");
    return;
  }
  const expectNews = () => {
    clearTimeout(timer);
    timer = setTimeout(() => hangUp("offline"), silenceLimit);
  };
  expectNews();
  const opened = new WebSocket(`${location.origin.replace("http", "ws")}/ui/live`);
  socket = opened;
  opened.onopen = () => opened.send(key());
  opened.onclose = (event) => hangUp(event.code === statusSignedOut ? "signed out" : "offline");
  opened.onmessage = (event: MessageEvent<string>) => {
    const notice: Notice = JSON.parse(event.data);
    expectNews();
    if (notice.tab) {
      tab = notice.tab;
      retry = 0;
      listeners.state("online");
    }
    listeners.notice(notice);
  };
}

async function request(address: string, init: RequestInit): Promise<Response> {
  const response = await fetch(address, { ...init, headers: { "Chela-Key": key(), "Chela-Tab": tab } });
  if (response.status === 401) hangUp("signed out");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Gives nothing if the gateway cannot be reached, as the page already says so. */
export async function get(address: string): Promise<string | undefined> {
  try {
    return tab ? await (await request(address, {})).text() : undefined;
  } catch {
    return undefined;
  }
}

export async function post(address: string, body: FormData): Promise<Outcome> {
  if (!tab && address !== "/ui/sign-in")
    return { error: "The gateway cannot be reached, so nothing was sent. Try again once it is back." };
  try {
    const outcome: Outcome = await (await request(address, { method: "POST", body })).json();
    if (outcome.key) {
      localStorage.setItem("key", outcome.key);
      connect();
    }
    return outcome;
  } catch (error) {
    return { error: `The gateway did not answer: ${error instanceof Error ? error.message : error}` };
  }
}

export function formOf(values: Record<string, string>): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(values)) form.set(name, value);
  return form;
}
