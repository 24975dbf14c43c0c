// Drives Chromium for harness_browser_test.go: one order on each line of stdin, and one answer for each on stdout.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, patience, ...args] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args });
const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ignoreHTTPSErrors: true });
context.setDefaultTimeout(Number(patience));
const page = await context.newPage();
const errors = [];
const requests = [];
const received = [];
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
page.on("pageerror", (error) => errors.push(String(error.stack)));
page.on("request", (request) => requests.push(request.url()));
page.on("response", (response) => received.push(response.text().catch(() => "")));
page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => received.push(String(payload))));

const first = (selector) => page.locator(selector).filter({ visible: true }).first();

const orders = {
  open: async (url) => void (await page.goto(url)),
  click: (selector) => first(selector).click(),
  fill: (selector, text) => first(selector).fill(text),
  choose: (selector, label) => first(selector).selectOption({ label }),
  upload: (selector, path) => page.locator(selector).setInputFiles(path),
  press: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  see: (selector) => first(selector).innerText(),
  miss: (selector) => first(selector).waitFor({ state: "detached" }),
  value: (selector) => first(selector).inputValue(),
  eval: (expression) => page.evaluate(expression),
  permit: (...permissions) => context.grantPermissions(permissions),
  locate: (latitude, longitude) => context.setGeolocation({ latitude, longitude }),
  requests: () => requests,
  received: async () => (await Promise.all(received)).join("\n"),
  errors: () => errors.splice(0),
  screenshot: async (path) => void (await page.screenshot({ path })),
  async display(width, height, colorScheme) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
  },
  async audit() {
    if (!(await page.evaluate("'axe' in window"))) {
      await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
    }
    const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await orders[name](...values) }));
  } catch (error) {
    const shown = await page.innerText("body").catch(String);
    console.log(JSON.stringify({ error: `${error.message}\nThe page says:\n${shown}` }));
  }
}
await browser.close();
