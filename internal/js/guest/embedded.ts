// The guest's entry point on the embedded engine.

import { gateway } from "./gateway.ts";
import { native } from "./native.ts";
import { attachTerminal, builtin, installNodeGlobals, requireIn, setEnv } from "./node/index.ts";
import { serveOpenClaw } from "./openclaw/serve.ts";
import { attached } from "./terminal.ts";
import { format, hasBackgroundWork, installWebApis, runDueTimer } from "./web/index.ts";

const bundleName = "chela:plugin";

installWebApis();

const engine = {
  format,
  builtin,
  attachTerminal,
  setEnv,
  hasBackgroundWork: () => hasBackgroundWork() || gateway.openCalls > 0 || attached.isReadingInput(),
  async importEntries(env: Record<string, string>) {
    installNodeGlobals(env);
    const bundle: { default: unknown[] } = await import(bundleName);
    return bundle.default;
  },
};

if (native.bundleIsScript()) require<typeof import("./oneclaw/serve.ts")>("./oneclaw/serve.ts").serveOneClaw();
else serveOpenClaw(gateway, engine);

// What the engine's event loop calls, and the bundle's stand-ins for Node's modules.
Object.defineProperty(globalThis, "__chela", {
  value: { onLine: (line: string) => gateway.receive(line), onAlarm: runDueTimer, builtin, requireIn },
});
