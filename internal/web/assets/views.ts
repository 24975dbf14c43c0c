import { morph, need, on } from "./dom.ts";
import { get, post } from "./gateway.ts";

/** The least time between two fetches that events ask for. */
const breather = 150;

const main = need("#main");
const started = new WeakSet<Element>();
let latest = 0;
let poll = 0;
let shownPath = "";
let fetching = false;
let stale = false;

/** Fetches the view of the current address. */
export async function load(): Promise<void> {
  const turn = ++latest;
  clearTimeout(poll);
  const html = await get(location.pathname + location.search);
  if (turn !== latest) return;
  if (html !== undefined) show(html);
  const interval = Number(document.getElementById("view")?.dataset.poll);
  if (interval) poll = setTimeout(refresh, interval);
}

function show(html: string): void {
  const moved = shownPath !== location.pathname;
  if (moved) main.replaceChildren();
  morph(main, html);
  const { title, section } = need("#view").dataset;
  document.title = `${title} · Chela`;
  for (const link of document.querySelectorAll<HTMLElement>("#menu a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  if (moved) {
    main.scrollTop = 0;
    const wanted = matchMedia("(hover: hover)").matches && main.querySelector<HTMLElement>("[data-focus]");
    if (wanted) wanted.focus();
    else if (shownPath) main.focus();
  }
  shownPath = location.pathname;
  for (const part of main.querySelectorAll<HTMLElement>("[data-load], [data-preview]")) {
    if (!started.has(part)) void (part instanceof HTMLFormElement ? preview(part) : fill(part));
    started.add(part);
  }
}

async function fill(part: HTMLElement): Promise<void> {
  const html = await get(part.dataset.load ?? "");
  if (html === undefined) started.delete(part);
  else part.innerHTML = html;
}

let previews = 0;

async function preview(form: HTMLFormElement): Promise<void> {
  const turn = ++previews;
  const { output } = await post(form.dataset.preview ?? "", new FormData(form));
  if (output && turn === previews && form.isConnected) morph(need(`#${form.dataset.output}`), output);
}

/** Loads again, one fetch at a time however often it is asked, and not while nobody looks. */
export async function refresh(): Promise<void> {
  stale = true;
  if (fetching) return;
  fetching = true;
  while (stale && !document.hidden) {
    stale = false;
    await load();
    await new Promise((resolve) => setTimeout(resolve, breather));
  }
  fetching = false;
}

/** Loads an address that was not typed into a filter, so that each filter shows what is in force. */
async function arrive(): Promise<void> {
  await load();
  for (const filter of main.querySelectorAll<HTMLFormElement>("[data-filter]:not(:has(input:focus))")) filter.reset();
}

export function go(address: string): Promise<void> {
  if (new URL(address, location.href).href !== location.href) history.pushState(null, "", address);
  for (const drawer of document.querySelectorAll<HTMLElement>(":popover-open")) drawer.hidePopover();
  return arrive();
}

/** Forgets all that was shown. */
export function clear(): void {
  latest++;
  clearTimeout(poll);
  main.replaceChildren();
  shownPath = "";
}

on("click", "a[href^='/ui/']", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  void go(link.getAttribute("href") ?? "");
});

on("input", "form[data-filter]", (form: HTMLFormElement) => {
  const query = new URLSearchParams(form.dataset.filter === "afresh" ? "" : location.search);
  query.delete("offset");
  for (const [name, value] of new FormData(form)) query.set(name, String(value));
  history.replaceState(null, "", `?${query}`);
  void refresh();
});

on("input", "form[data-preview]", preview);
addEventListener("popstate", arrive);
document.addEventListener("visibilitychange", () => stale && refresh());
