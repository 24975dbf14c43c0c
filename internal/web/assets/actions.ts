import { need, on, toast, write } from "./dom.ts";
import { formOf, type Outcome, post } from "./gateway.ts";
import { go, load } from "./views.ts";

const dialog = need<HTMLDialogElement>("#dialog");

function confirmed(question: string, verb: string): Promise<boolean> {
  const box = need<HTMLDialogElement>("#confirm");
  need("#question").textContent = question;
  need("[value=yes]", box).textContent = verb;
  box.returnValue = "";
  box.showModal();
  return new Promise((resolve) => {
    box.onclose = () => resolve(box.returnValue === "yes");
  });
}

function save({ name, data }: { name: string; data: string }): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (char) => char.charCodeAt(0))]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function follow(outcome: Outcome, from: HTMLElement): Promise<void> {
  if (outcome.toast) toast(outcome.toast);
  if (outcome.download) save(outcome.download);
  const output = document.getElementById(from.dataset.output ?? "");
  if (output && outcome.output) output.innerHTML = outcome.output;
  if (outcome.dialog) {
    dialog.innerHTML = outcome.dialog;
    dialog.showModal();
    need("#dialog-title").focus();
  } else if (dialog.contains(from)) dialog.close();
  await (outcome.go ? go(outcome.go) : load());
}

/** Leaves the form as it was typed. */
export function refuse(form: HTMLFormElement, { error = "", field = "" }: Outcome): void {
  const problem = form.querySelector(".problem");
  if (problem) write(problem, error);
  else toast(error, true);
  const input = form.querySelector<HTMLElement>(`[name="${CSS.escape(field)}"]`);
  if (!input) return;
  input.ariaInvalid = "true";
  for (let fold = input.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
    fold.open = true;
  }
  input.focus();
}

/** Marks an element as busy during a task, which it starts only once. */
async function busy(element: HTMLElement, task: () => Promise<void>): Promise<void> {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await task();
  } finally {
    element.ariaBusy = null;
    element.querySelector(".progress")?.replaceChildren();
  }
}

on("submit", "form:not([method=dialog])", (form: HTMLFormElement, event) => {
  event.preventDefault();
  const address = form.getAttribute("action");
  if (!address) return;
  void busy(form, async () => {
    form.querySelector(".problem")?.replaceChildren();
    for (const input of form.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
    const sent = new FormData(form);
    const outcome = await post(address, sent);
    if (outcome.error) return refuse(form, outcome);
    if (form.id === "composer") {
      form.dispatchEvent(new CustomEvent("sent", { bubbles: true, detail: String(sent.get("message")) }));
      return void follow(outcome, form);
    }
    await follow(outcome, form);
    // The new view has what was saved as each input's default.
    if (!form.hasAttribute("data-stay")) form.reset();
  });
});

on("click", "[data-call]", async (button) => {
  const { call, params = "", ask, done, then } = button.dataset;
  if (ask && !(await confirmed(ask, button.textContent))) return;
  await busy(button, async () => {
    const { error } = await post(`/ui/do/call/${call}`, formOf({ params }));
    if (error) toast(error, true);
    await follow(error ? {} : { toast: done, go: then }, button);
  });
});

on("click", "[data-dismiss]", () => dialog.close());
