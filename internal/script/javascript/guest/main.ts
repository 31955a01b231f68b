// The half of the bridge that runs in QuickJS. The host calls what this file exports.

import "./first.ts";
import { console, describe } from "./console.ts";
import { cells } from "./host.ts";
import { nextTask } from "./loop.ts";
import { builtIn } from "./modules.ts";
import { emit, exit, leave, process } from "./process.ts";
import { installStackTraces } from "./stack.ts";

export { cells };

const rejections = new Map<Promise<unknown>, unknown>();
let finished = false;
let warned = false; // of the exit, since the last task

/** Runs the script up to its first await. */
export function start(script: (modules: typeof builtIn) => Promise<void>): void {
  const finish = () => {
    finished = true;
  };
  script(builtIn).then(finish, (error) => {
    finish();
    uncaught(error);
  });
}

/** Does the next thing, once the engine has no job of its own. Returns false at the end, with the exit code in the first cell. */
export function turn(): false | undefined {
  for (const [promise, reason] of rejections) {
    rejections.delete(promise);
    if (!emit("unhandledRejection", reason, promise)) uncaught(reason);
    return;
  }
  const task = nextTask();
  if (task) {
    warned = false;
    return void task();
  }
  if (!warned) {
    warned = true;
    if (emit("beforeExit", process.exitCode ?? 0)) return;
  }
  if (!finished) {
    const reason = "the script awaits a promise that nothing will settle";
    console.error(reason);
    exit(13, reason);
  }
  cells[0] = leave(); // returning is quicker than being unwound
  return false;
}

/** Fails the run, unless the script listens for that. */
export function uncaught(error: unknown): void {
  let last = error;
  try {
    if (emit("uncaughtException", error)) return;
  } catch (another) {
    last = another;
  }
  if (last !== null) console.error(last); // which the engine throws when it has no memory for an error
  const name = last instanceof Error && last.name === "Error" ? last.constructor.name : undefined;
  exit(1, last instanceof Error ? `${name || last.name}: ${last.message}` : `uncaught: ${describe([last])}`);
}

export function rejected(promise: Promise<unknown>, reason: unknown): void {
  rejections.set(promise, reason);
}

export function handled(promise: Promise<unknown>): void {
  rejections.delete(promise);
}

installStackTraces();
