import type { Buffer } from "./buffer.ts";
import { readFileSync } from "./fs.ts";
import { ask, call, elapsed, view } from "./host.ts";

type Listener = (...args: unknown[]) => void;

const listeners = new Map<string, Listener[]>();

function on(event: string, listener: Listener): typeof process {
  listeners.set(event, [...(listeners.get(event) ?? []), listener]);
  return process;
}

function off(event: string, listener: Listener): typeof process {
  listeners.set(event, listeners.get(event)?.filter((other) => other !== listener) ?? []);
  return process;
}

function once(event: string, listener: Listener): typeof process {
  return on(event, function first(...args) {
    off(event, first);
    listener(...args);
  });
}

/** Calls an event's listeners, and reports whether it has any. */
export function emit(event: string, ...args: unknown[]): boolean {
  const called = listeners.get(event) ?? [];
  for (const listener of called) listener(...args);
  return called.length > 0;
}

let exiting = false;

/** Tells the listeners that the run ends, and returns its exit code. */
export function leave(code?: number | string | null): number {
  process.exitCode = code ?? process.exitCode;
  if (!exiting) {
    exiting = true;
    emit("exit", Number(process.exitCode ?? 0));
  }
  const last = Number(process.exitCode ?? 0);
  return Number.isInteger(last) ? last : 1;
}

/** Ends the run. The reason is for its record. */
export function exit(code?: number | string | null, reason = ""): void {
  call("exit", leave(code), reason);
}

function output(fd: number) {
  return {
    fd,
    isTTY: false,
    write(data: string | Uint8Array, ...rest: unknown[]): boolean {
      call("fd_write", fd, typeof data === "string" ? data : view(data));
      for (const done of rest) if (typeof done === "function") queueMicrotask(() => done());
      return true;
    },
  };
}

let inputEncoding: string | undefined;

let flowing = false;

/** Standard input comes in one piece. */
const stdin = {
  fd: 0,
  isTTY: false,
  setEncoding(encoding: string) {
    inputEncoding = encoding;
    return stdin;
  },
  on(event: string, listener: Listener) {
    if (event === "readable") throw new Error('process.stdin has no "readable": listen for "data", or use for await');
    if (event === "data") stdin.resume();
    on(`stdin ${event}`, listener);
    return stdin;
  },
  resume() {
    if (flowing) return stdin;
    flowing = true;
    setTimeout(async () => {
      for await (const piece of stdin) emit("stdin data", piece);
      emit("stdin end");
      emit("stdin close");
    });
    return stdin;
  },
  async *[Symbol.asyncIterator](): AsyncGenerator<string | Buffer> {
    const all = readFileSync(0, inputEncoding);
    if (all.length > 0) yield all;
  },
};

function hrtime(since = [0, 0]): [number, number] {
  const nanoseconds = Math.round(elapsed() * 1e6) - since[0] * 1e9 - since[1];
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
}

const list = (name: string) => String(ask(name)).split("\0");

/** Variables are strings, and TZ is the zone of Date. */
function setVariable(variables: Record<string, string>, name: string, value: unknown): boolean {
  variables[name] = String(value);
  if (name === "TZ") call("set_zone", variables[name]);
  return true;
}

function variables(): Record<string, string> {
  const pairs = list("variables").map((pair) => [pair.split("=", 1)[0], pair.slice(pair.indexOf("=") + 1)]);
  return new Proxy(Object.fromEntries(pairs), { set: setVariable });
}

let argv: string[] | undefined;
let env: Record<string, string> | undefined;

// The image is made before there is any run, so what belongs to one is asked for at its first use.
export const process = {
  get argv(): string[] {
    argv ??= ["wasched", ...list("arguments")];
    return argv;
  },
  set argv(value) {
    argv = value;
  },
  get env(): Record<string, string> {
    env ??= variables();
    return env;
  },
  set env(value) {
    env = value;
  },
  exitCode: undefined as number | string | undefined,
  exit: (code?: number | string | null) => exit(code),
  platform: "wasi",
  arch: "wasm32",
  pid: 1,
  version: "",
  versions: {},
  cwd: () => "/",
  uptime: () => elapsed() / 1000,
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(Math.round(elapsed() * 1e6)) }),
  nextTick: (callback: Listener, ...args: unknown[]) => queueMicrotask(() => callback(...args)),
  emitWarning: (warning: unknown) => void call("fd_write", 2, `Warning: ${warning}\n`),
  stdin,
  stdout: output(1),
  stderr: output(2),
  on,
  addListener: on,
  once,
  off,
  removeListener: off,
};
