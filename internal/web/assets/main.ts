import { refuse } from "./actions.ts";
import "./composer.ts";
import { morph, need, on, toast } from "./dom.ts";
import { connect, formOf, listeners, post } from "./gateway.ts";
import { clear, load, refresh } from "./views.ts";

listeners.state = (state) => {
  need("#offline").hidden = state !== "offline";
  need("#app").hidden = state === "signed out";
  need("#sign-in").hidden = state !== "signed out";
  if (state === "online") void load();
  if (state !== "signed out") return;
  clear();
  need<HTMLDialogElement>("#dialog").close();
  document.title = "Sign in · Chela";
};

listeners.notice = (notice) => {
  const watched = document.getElementById("view")?.dataset.watch;
  if (notice.stale === "*" || (notice.stale && notice.stale === watched)) void refresh();
  if (notice.toast) toast(notice.toast);
  if (notice.progress) document.querySelector("[aria-busy] .progress")?.replaceChildren(notice.progress);
  const draft = document.getElementById("draft");
  if (draft && notice.conversation === draft.dataset.conversation) morph(draft, notice.draft ?? "");
};

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

on("click", "#theme", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  localStorage.setItem("theme", root.dataset.theme);
});

on("click", "#sign-out", async () => {
  const { error } = await post("/ui/do/sign-out", formOf({}));
  if (error) toast(error, true);
});

/** Uses the code in a sign-in link, and takes it out of the address and the history. */
async function useLink(): Promise<boolean> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return false;
  history.replaceState(null, "", location.pathname + location.search);
  const outcome = await post("/ui/sign-in", formOf({ code }));
  if (outcome.error) refuse(need("#sign-in form"), outcome);
  return !outcome.error;
}

addEventListener("hashchange", useLink);
if (!(await useLink())) connect();
