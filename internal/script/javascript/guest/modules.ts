// What a script finds: its globals, and the modules that bundle.BuiltIn names.

import { Event, EventTarget } from "event-target-shim";
import path from "path-browserify";
import * as streams from "web-streams-polyfill";
import { AbortController, AbortSignal, onAbort } from "./abort.ts";
import { Blob, File, FormData } from "./blob.ts";
import { Buffer } from "./buffer.ts";
import { console } from "./console.ts";
import { nodeCrypto, random, webcrypto } from "./crypto.ts";
import * as encoding from "./encoding.ts";
import { fetch } from "./fetch.ts";
import { fileURLToPath } from "./files.ts";
import { fs, promises } from "./fs.ts";
import { Headers } from "./headers.ts";
import { elapsed } from "./host.ts";
import { timerFunctions } from "./loop.ts";
import { Request, Response } from "./messages.ts";
import { process } from "./process.ts";
import { wasched } from "./wasched.ts";

const performance = {
  now: elapsed,
  get timeOrigin(): number {
    return Date.now() - elapsed();
  },
};

const web = { AbortController, AbortSignal, Blob, Event, EventTarget, File, FormData, Headers, Request, Response, fetch, crypto: webcrypto };
const globals = { ...web, ...streams, ...encoding, ...timerFunctions, Buffer, console, performance, process, global: globalThis, self: globalThis };
for (const [name, value] of Object.entries(globals)) Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
Reflect.deleteProperty(globalThis, "Atomics");
Math.random = random;

function sleep(delay?: number, value?: unknown, options: { signal?: AbortSignal } = {}): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = timerFunctions.setTimeout(() => {
      forget();
      resolve(value);
    }, delay);
    const forget = onAbort(options.signal, () => {
      timer.close();
      reject(new DOMException("The operation was aborted", "AbortError"));
    });
  });
}

function pathToFileURL(name: string): URL {
  return new URL(`file://${path.resolve(name).replace(/[%?#\\]/g, encodeURIComponent)}`);
}

export const builtIn = {
  wasched,
  buffer: { Buffer, Blob, File, atob, btoa },
  crypto: nodeCrypto,
  fs,
  "fs/promises": promises,
  path,
  "path/posix": path,
  process,
  timers: timerFunctions,
  "timers/promises": { setTimeout: sleep, setImmediate: (value?: unknown) => sleep(0, value) },
  url: { URL, URLSearchParams, fileURLToPath, pathToFileURL },
};
