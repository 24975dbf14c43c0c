export type Settings = {
  url: string;
  maxResults: number;
  timeoutSeconds: number;
};

export interface Search {
  query: string;
  count?: number;
  recency?: "day" | "week" | "month" | "year";
}

export interface Hit {
  title: string;
  url: string;
  snippet: string;
}

interface Answer {
  results: { url: string; title?: string; content?: string }[];
  /** Each engine's name, and what went wrong with it. */
  unresponsive_engines?: string[][];
}

export async function search(settings: Settings, wanted: Search, signal?: AbortSignal): Promise<Hit[]> {
  const answer = await ask(settings, wanted, signal);
  const failures = (answer.unresponsive_engines ?? []).map((failure) => failure.join(": "));
  // An outage must not pass for "there is nothing to find".
  if (answer.results.length === 0 && failures.length > 0) {
    throw new Error(`no results, and some engines failed (${failures.join("; ")})`);
  }
  return answer.results
    .slice(0, wanted.count ?? settings.maxResults)
    .map(({ url, title, content }) => ({ title: title || url, url, snippet: content ?? "" }));
}

async function ask(settings: Settings, { query, recency }: Search, signal?: AbortSignal): Promise<Answer> {
  const url = new URL(settings.url);
  url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
  url.searchParams.set("q", query);
  url.searchParams.set("format", "json");
  if (recency) url.searchParams.set("time_range", recency);

  const timeout = AbortSignal.timeout(Math.ceil(settings.timeoutSeconds * 1000));
  const response = await fetch(url, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout }).catch(
    (failure: Error) => {
      throw new Error(`no answer from ${url.origin}: ${failure.cause ?? failure.message}`);
    },
  );
  if (!response.ok) {
    const hint = response.status === 403 ? "; add json to search.formats in its settings.yml" : "";
    throw new Error(`${url.origin} answered with status ${response.status}${hint}`);
  }
  const answer: Answer | null = await response.json().catch(() => null);
  if (!answer || !Array.isArray(answer.results)) {
    throw new Error(`${url.origin} sent no list of results; is it a SearXNG server?`);
  }
  return answer;
}
