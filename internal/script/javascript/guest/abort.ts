import { Event, EventTarget } from "event-target-shim";
import { Timer } from "./loop.ts";

const reasons = new WeakMap<AbortSignal, unknown>();

function abort(signal: AbortSignal, reason: unknown = new DOMException("This operation was aborted", "AbortError")): AbortSignal {
  if (!signal.aborted) {
    reasons.set(signal, reason);
    const event = new Event("abort");
    signal.onabort?.(event);
    signal.dispatchEvent(event);
  }
  return signal;
}

export class AbortSignal extends EventTarget {
  onabort: ((event: Event) => void) | null = null;

  get aborted(): boolean {
    return reasons.has(this);
  }

  get reason(): unknown {
    return reasons.get(this);
  }

  get [Symbol.toStringTag](): string {
    return "AbortSignal";
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  static abort(reason?: unknown): AbortSignal {
    return abort(new AbortSignal(), reason);
  }

  static timeout(milliseconds: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = () => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    new Timer(expire, milliseconds, false).unref();
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const any = new AbortSignal();
    for (const signal of signals) onAbort(signal, () => abort(any, signal.reason));
    return any;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}

/** Runs a task when a signal is aborted, or now if it has been. Returns a function that takes it back. */
export function onAbort(signal: AbortSignal | null | undefined, task: () => void): () => void {
  if (signal?.aborted) task();
  signal?.addEventListener("abort", task);
  return () => signal?.removeEventListener("abort", task);
}
