/** Most bytes cross to Go in base64, which both sides convert without the interpreter. */
export type Base64 = string;

/** The Go functions of the embedded engine. See engine/natives*.go. */
interface Natives {
  /** Writes one line to the gateway. */
  send(line: string): void;
  /** Waits for the next line from the gateway, and holds everything else up. */
  takeLine(): string;
  /** Like `takeLine`. If base64 follows the opening, it is decoded into the span, and the count stands in its place. */
  takeLineInto(opening: string, ...target: Span): string;
  /** Has the engine deliver a line that was taken, in its turn. */
  keepLine(line: string): void;
  /** Has the engine call `onAlarm` after a delay, in place of any earlier alarm. */
  setAlarm(milliseconds: number): void;
  /** Runs the script of a file, which gives its CommonJS body. */
  runScript(file: string): [body: ModuleBody, failure: string | null];
  /** Tells a OneClaw plugin's plain script from a module. */
  bundleIsScript(): boolean;
  /** Runs that script in the global scope. */
  runBundle(): [thrown: unknown, failure: string | null];
  exit(code: number, lastWords: string): never;
  /** Milliseconds since the process began, on the monotonic clock. */
  now(): number;
  /** Has the engine report each rejection that has no handler once the promise jobs have run. */
  watchRejections(report: (reason: unknown) => void): void;

  /** In Node's words. */
  system(): [platform: string, arch: string, pid: number, processors: number];
  hostname(): string;
  release(): string;
  heapSize(): number;

  /** Gives null for an invalid URL. */
  parseUrl(input: string, base: string | undefined): UrlParts | null;
  setUrlPart(href: string, part: keyof UrlParts, value: string): UrlParts;

  encodeUtf8(text: string): Base64;
  /** Gives null if a character is above U+00FF. */
  encodeLatin1(text: string): Base64 | null;
  decodeText(encoding: string, ...bytes: [...Span, more: boolean]): [...Decoded, failure: string | null];
  parseMultipart(contentType: string, data: Base64): FormPart[];

  /** Gives at most 64 KiB. */
  randomBytes(count: number): Base64;
  digest(hash: string, data: Base64): Base64;
  hmac(hash: string, key: Base64, data: Base64): Base64;

  /** Sets the global Intl and the toLocale methods of Date, Number and BigInt. */
  registerIntl(): void;
  collate(a: string, b: string, sensitivity: string, numeric: boolean, upperFirst: boolean): number;
}

/** Bytes that Go works on where they lie. */
type Span = [buffer: ArrayBuffer, offset: number, length: number];

export type Decoded = [text: string, leftOver: number, wellFormed: boolean];

type ModuleBody = (module: { exports: object }, require: (file: string) => object) => void;

export interface UrlParts {
  href: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
}

interface FormPart {
  name: string;
  filename: string | null;
  type: string;
  data: Base64;
}

const prefix = "__native_";

function takeNatives(): Natives {
  const taken = {};
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (!name.startsWith(prefix)) continue;
    Reflect.set(taken, name.slice(prefix.length), Reflect.get(globalThis, name));
    Reflect.deleteProperty(globalThis, name);
  }
  return taken as Natives;
}

export const native = takeNatives();
