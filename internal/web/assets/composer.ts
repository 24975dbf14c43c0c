import { need, on } from "./dom.ts";
import { get } from "./gateway.ts";

declare global {
  interface DocumentEventMap {
    /** The composer's message is stored. */
    sent: CustomEvent<string>;
  }
}

const message = "#composer textarea";
const shown = (): HTMLElement[] => [
  ...document.querySelectorAll<HTMLElement>("#commands:not([hidden]) > :not([hidden])"),
];

function select(box: HTMLTextAreaElement, chosen: HTMLElement | undefined): void {
  for (const option of shown()) option.ariaSelected = String(option === chosen);
  need("#commands").hidden = !chosen;
  if (chosen) box.setAttribute("aria-activedescendant", chosen.id);
  else box.removeAttribute("aria-activedescendant");
  chosen?.scrollIntoView({ block: "nearest" });
}

async function suggest(box: HTMLTextAreaElement): Promise<void> {
  const list = need("#commands");
  const typed = () => /^\/(\S*)$/.exec(box.value)?.[1]?.toLowerCase();
  if (typed() !== undefined && list.hidden) {
    const key = need<HTMLInputElement>("#composer [name=key]").value;
    list.innerHTML = (await get(`/ui/commands?${new URLSearchParams({ key })}`)) ?? "";
  }
  if (!box.isConnected) return;
  const start = typed();
  for (const option of list.querySelectorAll<HTMLElement>("[role=option]")) {
    option.hidden = start === undefined || !option.dataset.name?.startsWith(start);
  }
  list.hidden = false;
  select(box, shown()[0]);
}

function complete(option: HTMLElement): void {
  const box = need<HTMLTextAreaElement>(message);
  box.value = `/${option.dataset.name} `;
  select(box, undefined);
  box.focus();
}

function attach(files: FileList): void {
  need<HTMLInputElement>("#composer [type=file]").files = files;
  need("#attached").textContent = files.length ? `Attached: ${[...files].map((file) => file.name).join(", ")}` : "";
}

on("input", message, suggest);
on("click", "#commands [role=option]", complete);
on("change", "#composer [type=file]", (input: HTMLInputElement) => input.files && attach(input.files));
on("paste", message, (_, event) => event.clipboardData?.files.length && attach(event.clipboardData.files));

on("keydown", message, (box: HTMLTextAreaElement, event) => {
  const options = shown();
  const at = options.findIndex((option) => option.ariaSelected === "true");
  const chosen = options[at];
  const enter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  if (chosen && event.key === "ArrowDown") select(box, options[(at + 1) % options.length]);
  else if (chosen && event.key === "ArrowUp") select(box, options.at(at - 1));
  else if (chosen && event.key === "Escape") select(box, undefined);
  else if (chosen && (event.key === "Tab" || (enter && box.value !== `/${chosen.dataset.name}`))) complete(chosen);
  else if (enter) box.form?.requestSubmit();
  else return;
  event.preventDefault();
});

on("sent", "#composer", (_, event) => {
  const box = need<HTMLTextAreaElement>(message);
  // What was typed while it was on its way stays.
  if (box.value.startsWith(event.detail)) box.value = box.value.slice(event.detail.length);
  select(box, undefined);
  attach(new DataTransfer().files);
  const log = need("[data-follow]");
  log.scrollTop = log.scrollHeight;
});
