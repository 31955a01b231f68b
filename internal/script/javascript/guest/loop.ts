// The event loop: timers, and waiting for the host's descriptors.

import { call, elapsed } from "./host.ts";

type Task = () => void;

interface Wait {
  fd: number;
  write: boolean;
  task: Task;
}

const ready: Task[] = [];
const waits = new Set<Wait>();
/** A binary heap of the timers' next times. An entry is stale once its timer has another. */
const heap: { at: number; order: number; timer: Timer }[] = [];
const timers = new Map<number, Timer>();
let referenced = 0;
let orders = 0;

const sooner = (i: number, j: number) => (heap[i].at - heap[j].at || heap[i].order - heap[j].order) < 0;

function push(entry: (typeof heap)[number]): void {
  for (let i = heap.push(entry) - 1, up = (i - 1) >> 1; i > 0 && sooner(i, up); i = up, up = (i - 1) >> 1) {
    [heap[i], heap[up]] = [heap[up], heap[i]];
  }
}

function pop(): void {
  heap[0] = heap[heap.length - 1];
  heap.pop();
  for (let i = 0, down = 1; down < heap.length; i = down, down = 2 * i + 1) {
    if (down + 1 < heap.length && sooner(down + 1, down)) down++;
    if (!sooner(down, i)) break;
    [heap[i], heap[down]] = [heap[down], heap[i]];
  }
}

/** What setTimeout returns, as in Node.js. */
export class Timer {
  readonly #id = ++orders;
  readonly #task: Task;
  readonly #delay: number;
  readonly #repeats: boolean;
  #order = 0; // of its entry in the heap; 0 while it is not set
  #keepsAlive = true;

  constructor(task: Task, delay: number, repeats: boolean) {
    this.#task = task;
    this.#delay = delay;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    this.#change(++orders, this.#keepsAlive);
    push({ at: elapsed() + this.#delay, order: this.#order, timer: this });
    return this;
  }

  close(): this {
    return this.#change(0, this.#keepsAlive);
  }

  ref(): this {
    return this.#change(this.#order, true);
  }

  unref(): this {
    return this.#change(this.#order, false);
  }

  hasRef(): boolean {
    return this.#keepsAlive;
  }

  [Symbol.toPrimitive](): number {
    return this.#id;
  }

  #change(order: number, keepsAlive: boolean): this {
    referenced += Number(order > 0 && keepsAlive) - Number(this.#order > 0 && this.#keepsAlive);
    [this.#order, this.#keepsAlive] = [order, keepsAlive];
    if (order > 0) timers.set(this.#id, this);
    else timers.delete(this.#id);
    return this;
  }

  static fire(timer: Timer, order: number): void {
    if (timer.#order !== order) return;
    if (timer.#repeats) timer.refresh();
    else timer.close();
    timer.#task();
  }
}

type Callback = (...args: unknown[]) => void;

function start(callback: Callback, delay: number, args: unknown[], repeats: boolean): Timer {
  if (typeof callback !== "function") throw new TypeError("a timer needs a function");
  const timer: Timer = new Timer(() => callback.apply(timer, args), delay, repeats);
  return timer;
}

const atLeastOne = (delay: unknown) => (Number(delay) >= 1 && Number(delay) < Infinity ? Number(delay) : 1);
const clear = (timer?: Timer | number | null) => void timers.get(Number(timer))?.close();

export const timerFunctions = {
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]) => start(callback, atLeastOne(delay), args, false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]) => start(callback, atLeastOne(delay), args, true),
  setImmediate: (callback: Callback, ...args: unknown[]) => start(callback, 0, args, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

/** Runs a task once a descriptor can be written, or else read. Returns a function that runs it sooner. */
export function whenReady(fd: number, write: boolean, task: Task): Task {
  const wait = { fd, write, task };
  waits.add(wait);
  return () => void (waits.delete(wait) && task());
}

/** Waits for up to some milliseconds, and queues the tasks whose descriptors are ready. */
function poll(timeout: number): void {
  const [subscriptionSize, eventSize] = [48, 32];
  const waiting = [...waits];
  const count = waiting.length + 1;
  const asked = new DataView(new ArrayBuffer(count * subscriptionSize));
  const events = new DataView(new ArrayBuffer(count * eventSize));
  for (let i = 0; i < count; i++) {
    const [at, wait] = [i * subscriptionSize, waiting.at(i)];
    asked.setUint32(at, i, true);
    asked.setUint8(at + 8, wait ? 1 + Number(wait.write) : 0);
    asked.setUint32(at + 16, wait ? wait.fd : 1, true); // the last is the monotonic clock
    asked.setBigUint64(at + 24, BigInt(Math.ceil(Math.min(timeout, 1e12) * 1e6)), true);
  }
  for (let i = 0, found = call("poll_oneoff", asked, events, count); i < found; i++) {
    const wait = waiting.at(events.getUint32(i * eventSize, true));
    if (wait) ready.push(() => void (waits.delete(wait) && wait.task()));
  }
}

let taken = 0;

/** Waits for the next task, and returns it. There is none once nothing is left to wait for. */
export function nextTask(): Task | undefined {
  while (taken === ready.length) {
    if (referenced === 0 && waits.size === 0) return undefined;
    taken = ready.length = 0;
    const timeout = heap.length > 0 ? heap[0].at - elapsed() : Infinity;
    if (timeout > 0 || waits.size > 0) poll(Math.max(timeout, 0));
    for (const now = elapsed(); heap.length > 0 && heap[0].at <= now; pop()) {
      const { timer, order } = heap[0];
      ready.push(() => Timer.fire(timer, order));
    }
  }
  return ready[taken++];
}
