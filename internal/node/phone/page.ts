import { type Ability, abilities } from "./abilities.ts";
import { type Call, connect, type Login } from "./connection.ts";
import { loadIdentity } from "./identity.ts";

const shownLines = 50;
const firstRetryMs = 500;
const lastRetryMs = 10_000;
const finalRefusals = ["AUTH_BOOTSTRAP_TOKEN_INVALID", "AUTH_DEVICE_TOKEN_MISMATCH"];

const element = <T extends HTMLElement = HTMLInputElement>(id: string) => document.getElementById(id) as T;
const recall = (key: string) => localStorage.getItem(`chela-node.${key}`) ?? "";
const remember = (key: string, value: string) => localStorage.setItem(`chela-node.${key}`, value);
const reason = (error: unknown) => (error as { message?: string }).message || String(error);

function say(status: string): void {
  element("status").textContent = status;
}

function note(line: string): void {
  const list = element<HTMLOListElement>("activity");
  list.prepend(
    Object.assign(document.createElement("li"), { textContent: `${new Date().toLocaleTimeString()}  ${line}` }),
  );
  list.children[shownLines]?.remove();
}

function offer(ability: Ability): void {
  const checkbox = element(ability.name);
  checkbox.checked = recall(ability.name) === "true";
  checkbox.onchange = async () => {
    remember(ability.name, String(checkbox.checked));
    try {
      if (checkbox.checked) await ability.request();
    } catch (error) {
      checkbox.checked = false;
      remember(ability.name, "false");
      note(`The browser did not allow ${ability.name}: ${reason(error)}`);
    }
  };
}

async function answer({ command, paramsJSON }: Call): Promise<object> {
  const ability = abilities.find((one) => one.command === command);
  if (!ability || !element(ability.name).checked) {
    note(`Refused ${command}, which is switched off.`);
    return { ok: false, error: { code: "NOT_ALLOWED", message: `${command} is switched off on the phone's page` } };
  }
  try {
    const [payload, line] = await ability.run(JSON.parse(paramsJSON ?? "{}"));
    note(line);
    return { ok: true, payload };
  } catch (error) {
    note(`${command} failed: ${reason(error)}`);
    return { ok: false, error: { code: "UNAVAILABLE", message: reason(error) } };
  }
}

/** Waits for a tap, so that a link preview or a scanner that opens the page does not use up the code. */
async function askName(): Promise<string> {
  const form = element<HTMLFormElement>("pairing");
  element("name").value = recall("name") || "phone";
  form.hidden = false;
  say("Not paired yet.");
  await new Promise((done) => {
    form.onsubmit = (event) => done(event.preventDefault());
  });
  form.hidden = true;
  return element("name").value;
}

async function stayConnected(login: Login): Promise<void> {
  for (let wait = firstRetryMs; ; wait = Math.min(2 * wait, lastRetryMs)) {
    const refusal = await connect(login, {
      called: answer,
      connected(newToken) {
        [wait, login.code, login.token] = [firstRetryMs, "", newToken ?? login.token];
        remember("token", login.token);
        remember("name", login.name);
        history.replaceState(null, "", location.pathname);
        say(`Connected as ${login.name}.`);
      },
    });
    say(refusal ? `Not connected: ${refusal.message}.` : "Not connected. Trying again…");
    if (finalRefusals.includes(refusal?.details?.code ?? "")) return;
    await new Promise((done) => setTimeout(done, wait));
  }
}

async function main(): Promise<void> {
  if (!isSecureContext)
    return say(
      "A browser allows this page only over https. Turn on gateway.tls, or put the gateway behind a proxy that has it.",
    );
  const [code, token] = [location.hash.slice(1), recall("token")];
  if (!code && !token) return say("Run `chela nodes pair` on the gateway, and scan its QR code.");
  for (const ability of abilities) offer(ability);
  const name = code ? await askName() : recall("name");
  // Two tabs would take the connection from each other without end.
  say("Waiting for this page's other tab to close…");
  await navigator.locks.request("chela-node", async () => {
    say("Connecting…");
    await stayConnected({
      identity: await loadIdentity(),
      name,
      code,
      token: recall("token"),
      commands: abilities.map(({ command }) => command),
    });
  });
}

addEventListener("hashchange", () => location.reload());
main().catch((error) =>
  say(`This browser cannot be a node: ${reason(error)}. It needs Chrome 137, Firefox 129 or Safari 17, or newer.`),
);
