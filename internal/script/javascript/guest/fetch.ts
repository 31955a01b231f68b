import { onAbort } from "./abort.ts";
import { AGAIN, ask, call } from "./host.ts";
import { type Timer, timerFunctions, whenReady } from "./loop.ts";
import { Body, Request, type RequestInit, Response, type Source } from "./messages.ts";
import { blame } from "./stack.ts";

/** The host's limit on a run's open requests. More wait for their turn. */
const mostOpen = 16;
const pieceSize = 64 << 10;

const open = new Set<Exchange>();
const queued = new Set<Exchange>();
let sweeper: Timer | undefined; // set while any is queued

/** The headers that the host sets. It decodes a response only if it has asked for the encoding itself. */
const hostsOwn = ["host", "accept-encoding"];

/** One request, from its turn to the end of its response's body. */
class Exchange implements Source {
  readonly #origin = new Error();
  #handle = -1;
  #fd = -1;
  #failure?: { reason: unknown };
  #interrupt?: () => void; // ends the present wait
  #forget?: () => void;
  #unread = false; // the script has the response, and has not asked for its body
  #rests?: number; // the sweeps since the script's last read; none during one
  #spilled?: Promise<Uint8Array[]>; // the body, last piece first, if it had to make room

  async send(request: Request): Promise<Response> {
    const body = Body.take(request);
    this.#forget = onAbort(request.signal, () => this.cancel(request.signal.reason));
    try {
      await this.#turn();
      const headers = [...request.headers].filter(([name]) => !hostsOwn.includes(name)).map(([name, value]) => `${name}: ${value}`);
      if (!request.headers.has("accept")) headers.push("accept: */*");
      if (body instanceof Uint8Array) headers.push(`content-length: ${body.length}`);
      this.#handle = this.#check(call("http_open", request.method, request.url, headers.join("\n")));
      if (request.redirect !== "follow") call("http_no_redirect", this.#handle);
      this.#fd = this.#check(call("http_nonblock", this.#handle));
      if (body instanceof Uint8Array) await this.#write(body);
      else if (body) await this.#upload(body);
      return this.#response(request, await this.#retry("http_send", false));
    } catch (error) {
      this.cancel(error);
      throw error;
    }
  }

  async #turn(): Promise<void> {
    if (open.size < mostOpen) open.add(this);
    else if (!this.#failure) {
      await new Promise<void>((resolve) => {
        this.#interrupt = resolve;
        queued.add(this);
        sweeper ??= timerFunctions.setInterval(Exchange.#sweep, 100);
        Exchange.#makeRoom();
      });
    }
    this.#check(0);
  }

  /** Takes unread bodies into memory while others wait, since a script need not read or cancel one. */
  static #makeRoom(): void {
    for (const exchange of queued.size > 0 ? open : []) {
      if (!exchange.#unread) continue;
      exchange.#unread = false;
      exchange.#spilled = exchange.#spill();
      exchange.#spilled.catch(() => {}); // it is for a reader to hear of
    }
  }

  /** Counts a body as unread once the script has stopped half way through it. */
  static #sweep(): void {
    for (const exchange of open) exchange.#unread ||= exchange.#rests !== undefined && ++exchange.#rests === 2;
    Exchange.#makeRoom();
  }

  async #spill(): Promise<Uint8Array[]> {
    const pieces: Uint8Array[] = [];
    for (let piece = await this.#download(); piece; piece = await this.#download()) pieces.push(piece);
    return pieces.reverse();
  }

  /** Throws why the exchange has ended early, or the error that a call has returned. */
  #check(result: number): number {
    if (this.#failure) throw this.#failure.reason;
    if (result >= 0) return result;
    throw blame(new TypeError(`fetch failed: ${ask("http_error")}`), this.#origin);
  }

  /** Repeats a call until it no longer has to wait. */
  async #retry(name: string, write: boolean, ...bytes: Uint8Array[]): Promise<number> {
    for (;;) {
      this.#check(0);
      const result = call(name, this.#handle, ...bytes);
      if (result !== AGAIN) return this.#check(result);
      await new Promise<void>((resolve) => {
        this.#interrupt = whenReady(this.#fd, write, resolve);
      });
    }
  }

  async #write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; ) at += await this.#retry("http_write", true, bytes.subarray(at));
  }

  async #upload(body: Source): Promise<void> {
    for (;;) {
      this.#interrupt = () => body.cancel(this.#failure?.reason);
      const piece = await body.read();
      if (!piece) return;
      await this.#write(piece);
    }
  }

  #response(request: Request, status: number): Response {
    const lines = String(ask("http_headers", this.#handle)).split("\n").filter(Boolean);
    const headers = lines.map((line): [string, string] => [line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 2)]);
    const response = new Response(null, { status, statusText: String(ask("status_text", status)), headers });
    if (request.redirect === "error" && status >= 300 && status < 400 && response.headers.has("location")) {
      throw blame(new TypeError("fetch failed: unexpected redirect"), this.#origin);
    }
    const moved = String(ask("http_url", this.#handle));
    response.url = (moved || request.url).split("#")[0];
    response.redirected = moved !== "";
    if (request.method === "HEAD" || status === 204 || status === 304) this.#close();
    else {
      Body.fill(response, this);
      this.#unread = true;
      // After the script's next steps, in which it will mostly read the body by itself.
      if (queued.size > 0) setTimeout(Exchange.#makeRoom);
    }
    return response;
  }

  async read(): Promise<Uint8Array | undefined> {
    this.#unread = false;
    this.#rests = undefined;
    if (this.#spilled) return (await this.#spilled).pop();
    const piece = await this.#download();
    this.#rests = 0;
    return piece;
  }

  async #download(): Promise<Uint8Array | undefined> {
    const room = new Uint8Array(pieceSize);
    try {
      const length = await this.#retry("http_read", false, room);
      if (length > 0) return room.slice(0, length);
    } catch (error) {
      this.cancel(error);
      throw error;
    }
    this.#close();
    return undefined;
  }

  cancel(reason?: unknown): void {
    this.#failure ??= { reason };
    this.#interrupt?.();
    this.#close();
  }

  #close(): void {
    this.#forget?.();
    if (this.#handle >= 0) call("http_close", this.#handle);
    if (this.#fd >= 0) call("fd_close", this.#fd);
    this.#handle = this.#fd = -1;
    queued.delete(this);
    const [next] = queued;
    if (open.delete(this) && next) {
      queued.delete(next);
      open.add(next);
      next.#interrupt?.();
    }
    if (queued.size > 0) return;
    sweeper?.close();
    sweeper = undefined;
  }
}

export async function fetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  return new Exchange().send(new Request(input, init));
}
