// A OneClaw plugin. It keeps each page's text in the workspace, under page-watch/.

const mostLines = 20;

// biome-ignore lint/correctness/noUnusedVariables: The host calls it.
async function execute(_toolName, { url }) {
  const page = JSON.parse(await oneclaw.http.fetch("GET", url));
  if (page.status !== 200) return { error: page.error ?? `${url} answered ${page.status}` };

  const file = `page-watch/${await digestOf(url)}.txt`;
  const before = oneclaw.fs.exists(file) ? oneclaw.fs.readFile(file).split("\n") : null;
  const now = linesOf(page.body);
  oneclaw.fs.writeFile(file, now.join("\n"));
  if (!before) return { output: `Now watching ${url}.` };

  const changes = [...onlyIn(before, now, "-"), ...onlyIn(now, before, "+")];
  if (changes.length === 0) return { output: "Nothing has changed." };
  const more = changes.length > mostLines ? [`and ${changes.length - mostLines} more`] : [];
  const summary = [...changes.slice(0, mostLines), ...more].join("\n");
  oneclaw.notifications.show(`${url} has changed`, summary);
  return { output: summary };
}

function linesOf(html) {
  const text = html.replace(/<(script|style)\b.*?<\/\1>/gis, "").replace(/<[^>]*>/g, "\n");
  return text.split("\n").map((line) => line.trim());
}

function onlyIn(lines, others, mark) {
  const known = new Set(others);
  return lines.filter((line) => line && !known.has(line)).map((line) => `${mark} ${line}`);
}

async function digestOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return new DataView(digest).getBigUint64(0).toString(16);
}
