// Request and Response, and the bodies that they share.

import { ReadableStream } from "web-streams-polyfill";
import { AbortSignal } from "./abort.ts";
import { Blob, FormData, multipart } from "./blob.ts";
import { Headers } from "./headers.ts";
import { decode, encode, join, view } from "./host.ts";
import { blame } from "./stack.ts";

/** Where a body's bytes come from. Only a script that asks for a stream pays for one. */
export interface Source {
  /** Returns the next piece, or nothing at the end. */
  read(): Promise<Uint8Array | undefined>;
  cancel(reason?: unknown): void;
}

type Content = Uint8Array | Source | ReadableStream<Uint8Array> | null;
type HeadersInit = ConstructorParameters<typeof Headers>[0];

/** Returns what a script gave as a body, with the type that goes with it. */
function extract(body: unknown): [Content, string?] {
  if (body === null || body === undefined) return [null];
  if (body instanceof ReadableStream) return [body];
  if (body instanceof FormData) return extract(multipart(body));
  if (body instanceof Blob) return [Blob.bytesOf(body), body.type];
  if (body instanceof URLSearchParams) return [encode(String(body)), "application/x-www-form-urlencoded;charset=UTF-8"];
  if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) return [view(body).slice()];
  if (typeof body === "object" && Symbol.asyncIterator in body) return [ReadableStream.from(body as AsyncIterable<Uint8Array>)];
  return [encode(String(body)), "text/plain;charset=UTF-8"];
}

function sourceOf(content: Content): Source {
  if (content instanceof ReadableStream) {
    const reader = content.getReader();
    const bytes = (piece?: Uint8Array | string) => (typeof piece === "string" ? encode(piece) : piece && view(piece));
    return { read: async () => bytes((await reader.read()).value), cancel: (reason) => void reader.cancel(reason).catch(() => {}) };
  }
  if (content && !(content instanceof Uint8Array)) return content;
  const pieces = content ? [content] : [];
  return { read: async () => pieces.pop(), cancel() {} };
}

export class Body {
  readonly headers: Headers;
  #content: Content;
  #used = false;

  constructor(body: unknown, headers: HeadersInit) {
    const [content, type] = extract(body);
    this.#content = content;
    this.headers = new Headers(headers);
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  /** Gives a message the body of another, or one that comes from the network. */
  static fill(message: Body, from: Body | Source): void {
    message.#content = from instanceof Body ? from.#take() : from;
  }

  /** Uses the body up. It comes as bytes if it is whole. */
  static take(message: Body): Uint8Array | Source | null {
    const content = message.#take();
    return content instanceof ReadableStream ? sourceOf(content) : content;
  }

  #take(): Content {
    if (this.bodyUsed) throw new TypeError("Body is unusable: it has already been read");
    this.#used = this.#content !== null;
    return this.#content;
  }

  /** Returns a second body with the same bytes. */
  protected tee(): ReadableStream<Uint8Array> | Uint8Array | null {
    if (this.bodyUsed) throw new TypeError("Body is unusable: it has already been read");
    if (this.#content === null || this.#content instanceof Uint8Array) return this.#content;
    const [kept, given] = (this.body as ReadableStream<Uint8Array>).tee();
    this.#content = kept;
    return given;
  }

  get body(): ReadableStream<Uint8Array> | null {
    if (this.#content === null || this.#content instanceof ReadableStream) return this.#content;
    const source = sourceOf(this.#content);
    const pull = async (to: { enqueue(piece: Uint8Array): void; close(): void }) => {
      const piece = await source.read();
      if (piece) to.enqueue(piece);
      else to.close();
    };
    this.#content = new ReadableStream<Uint8Array>({ pull, cancel: (reason) => source.cancel(reason) }, { highWaterMark: 0 });
    return this.#content;
  }

  get bodyUsed(): boolean {
    // The package has no other way to tell that a stream has been read from.
    return this.#used || (this.#content instanceof ReadableStream && Reflect.get(this.#content, "_disturbed") === true);
  }

  get [Symbol.toStringTag](): string {
    return this.constructor.name;
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    const source = sourceOf(this.#take());
    const pieces: Uint8Array[] = [];
    for (let piece = await source.read(); piece; piece = await source.read()) pieces.push(piece);
    return join(pieces);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  async text(): Promise<string> {
    const text = decode(await this.bytes());
    return text.startsWith("\ufeff") ? text.slice(1) : text;
  }

  async json(): Promise<unknown> {
    const origin = new Error();
    const text = await this.text();
    try {
      return JSON.parse(text);
    } catch (error) {
      throw blame(error as Error, origin);
    }
  }
}

export interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: "follow" | "manual" | "error";
  readonly signal: AbortSignal;

  constructor(input: string | URL | Request, init: RequestInit = {}) {
    const base = input instanceof Request ? input : undefined;
    super(init?.body, init?.headers ?? base?.headers);
    this.url = base?.url ?? new URL(String(input)).href;
    this.method = (init?.method ?? base?.method ?? "GET").toUpperCase();
    this.redirect = init?.redirect ?? base?.redirect ?? "follow";
    this.signal = init?.signal ?? base?.signal ?? new AbortSignal();
    const hasOwn = init?.body !== undefined && init.body !== null;
    if (hasOwn && (this.method === "GET" || this.method === "HEAD")) throw new TypeError(`a ${this.method} request cannot have a body`);
    if (base && !hasOwn) Body.fill(this, base);
  }

  clone(): Request {
    return new Request(this, { body: this.tee() });
  }
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly type = "default";
  url = "";
  redirected = false;

  constructor(body: unknown = null, init: ResponseInit = {}) {
    super(body, init.headers);
    this.status = init.status ?? 200;
    this.statusText = init.statusText ?? "";
  }

  static json(value: unknown, init?: ResponseInit): Response {
    return new Response(new Blob([JSON.stringify(value)], { type: "application/json" }), init);
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    return Object.assign(new Response(this.tee(), this), { url: this.url, redirected: this.redirected });
  }
}
