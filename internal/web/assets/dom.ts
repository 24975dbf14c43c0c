/** Finds an element that the page is known to have. */
export function need<T extends HTMLElement = HTMLElement>(selector: string, within: ParentNode = document): T {
  const found = within.querySelector<T>(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

/** Listens on the document, so that what a later view brings is covered. */
export function on<K extends keyof DocumentEventMap, T extends HTMLElement = HTMLElement>(
  type: K,
  selector: string,
  handle: (target: T, event: DocumentEventMap[K]) => unknown,
): void {
  document.addEventListener(type, (event) => {
    const target = event.target instanceof Element && event.target.closest<T>(selector);
    if (target) handle(target, event);
  });
}

/** Shows one of the gateway's messages, with the commands in it as code. */
export function write(element: Element, message: string): void {
  const pieces = message.split("`").map((textContent, i) => {
    return Object.assign(document.createElement(i % 2 ? "code" : "span"), { textContent });
  });
  element.replaceChildren(...pieces);
}

export function toast(text: string, failed = false): void {
  const note = document.createElement("p");
  write(note, text);
  note.classList.toggle("failed", failed);
  note.onclick = () => note.remove();
  need("#toasts").append(note);
  setTimeout(() => note.remove(), 3000 + 60 * text.length);
}

/** These hold what the person or the script did, which the server does not know. */
const ownAttributes = new Set(["open", "aria-busy", "aria-invalid", "aria-activedescendant"]);

/** Makes an element's content that of the HTML, and keeps focus, scrolling and what was typed. */
export function morph(element: Element, html: string): void {
  const template = document.createElement("template");
  template.innerHTML = html;
  const log = document.querySelector("[data-follow]");
  const following = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 80;
  morphChildren(element, template.content);
  const current = document.querySelector("[data-follow]");
  if (current && (following || current !== log)) current.scrollTop = current.scrollHeight;
}

const idOf = (node: Node): string => (node instanceof Element && node.getAttribute("id")) || "";

function morphChildren(old: Element, wanted: ParentNode): void {
  const wantedIds = new Set([...wanted.childNodes].map(idOf));
  const byId = new Map<string, ChildNode>();
  for (const child of [...old.childNodes]) {
    if (idOf(child) && wantedIds.has(idOf(child))) byId.set(idOf(child), child);
    else if (idOf(child)) child.remove();
  }
  let cursor = old.firstChild;
  const dropUntil = (end: Node | null) => {
    while (cursor && cursor !== end) {
      const next: ChildNode | null = cursor.nextSibling;
      cursor.remove();
      cursor = next;
    }
  };
  for (const node of [...wanted.childNodes]) {
    const match = idOf(node) ? byId.get(idOf(node)) : cursor && !idOf(cursor) ? cursor : undefined;
    if (match?.nodeName !== node.nodeName) {
      old.insertBefore(node, cursor);
      continue;
    }
    // Moving an element would take the focus from it, so what stands before it goes instead.
    if (match.parentNode === old) dropUntil(match);
    else old.insertBefore(match, cursor);
    cursor = match.nextSibling;
    if (match instanceof Element && node instanceof Element) morphElement(match, node);
    else if (match.nodeValue !== node.nodeValue) match.nodeValue = node.nodeValue;
  }
  dropUntil(null);
}

function morphElement(old: Element, wanted: Element): void {
  if (old.hasAttribute("data-keep") && wanted.hasAttribute("data-keep") && old.className === wanted.className) return;
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (ownAttributes.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, wanted);
}
