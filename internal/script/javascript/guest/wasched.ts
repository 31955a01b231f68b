// The module "wasched". sdk/javascript/wasched.d.ts describes it for scripts.

import { describe } from "./console.ts";
import { describe as describeFile } from "./files.ts";
import { readFileSync, writeFileSync } from "./fs.ts";
import { ask, call, DENIED, LIMIT, NOT_FOUND } from "./host.ts";
import { process } from "./process.ts";

function keyOf(key: unknown): string {
  if (typeof key !== "string" || key === "") throw new TypeError("a key of the state is a string, and not an empty one");
  return key;
}

function stateError(code: number, key = ""): Error {
  if (code !== LIMIT) return new Error("the job's state cannot be read");
  return new RangeError(`"${key.slice(0, 80)}" does not fit the state's limits: 256 bytes a key, 10,000 keys and 1MiB in all`);
}

function toJSON(value: unknown, holder: string): string | undefined {
  return JSON.stringify(value, (_, part) => {
    if (part instanceof Map || part instanceof Set || part instanceof Promise) {
      throw new TypeError(`${holder} holds JSON, in which a ${part.constructor.name} would be empty`);
    }
    return part;
  });
}

const state = {
  get(key: string): unknown {
    const stored = ask("kv_get", keyOf(key));
    if (stored === NOT_FOUND) return undefined;
    if (typeof stored === "number") throw stateError(stored, key);
    try {
      return JSON.parse(stored);
    } catch {
      throw new TypeError(`the state's value for "${key}" is not JSON: delete it, or set another`);
    }
  },
  set(key: string, value: unknown): void {
    const encoded = toJSON(value, "the state");
    if (encoded === undefined) throw new TypeError(`the state holds JSON, which has no ${typeof value}: to remove "${key}", use state.delete`);
    const code = call("kv_set", keyOf(key), encoded);
    if (code < 0) throw stateError(code, key);
  },
  delete(key: string): boolean {
    const code = call("kv_delete", keyOf(key));
    if (code < 0 && code !== NOT_FOUND) throw stateError(code, key);
    return code === 0;
  },
  keys(): string[] {
    const listed = ask("kv_keys");
    if (typeof listed === "number") throw stateError(listed);
    return JSON.parse(listed);
  },
};

let stdin: string | undefined;

function input(parent = ""): unknown {
  const path = `${process.env.WASCHED_INPUTS}/${parent}`;
  if (typeof describeFile(path, true) === "number") throw new Error(`the job does not follow "${parent}"`);
  if (!parent) stdin ??= String(readFileSync(0, "utf8"));
  const text = (parent ? String(readFileSync(path, "utf8")) : stdin)?.trim(); // which takes a BOM off too
  try {
    return text ? JSON.parse(text) : null;
  } catch (error) {
    throw new SyntaxError(`the input is not JSON (${(error as Error).message}): read any other from process.stdin, or a file in $WASCHED_INPUTS`);
  }
}

function output(value: unknown): void {
  writeFileSync(process.env.WASCHED_OUTPUT, ArrayBuffer.isView(value) || value instanceof ArrayBuffer ? value : (toJSON(value, "an output") ?? ""));
}

const levels = ["debug", "info", "warn", "error"];

function log(message: unknown, level = "info"): void {
  if (!levels.includes(level)) throw new TypeError(`${describe([level])} is not a level: write log(message, "warn"), or "debug", "info" or "error"`);
  call("log", levels.indexOf(level), describe([message]));
}

function moment(milliseconds: number, text: string): Date | null {
  if (milliseconds < 0) throw new RangeError(`"${text}" is not a time or a schedule that wasched can read`);
  return milliseconds > 0 ? new Date(milliseconds) : null;
}

function wake(when: string | Date): Date | null {
  const text = when instanceof Date ? when.toISOString() : String(when);
  return moment(call("wake", text), text);
}

function jobInfo(name = ""): object {
  const found = ask("job_info", String(name));
  if (found === DENIED) throw new Error(`the job does not see "${name}": add that to its sees`);
  if (typeof found === "number") throw new Error(`there is no job "${name}"`);
  const info: Record<string, string> = JSON.parse(found);
  const next = info.next ? new Date(info.next) : null;
  return { name: info.name, schedule: info.schedule, timezone: info.timezone, next, lastStatus: info.last_status };
}

let due: Date | undefined;

export const wasched = {
  get job(): string {
    return process.env.WASCHED_JOB;
  },
  get run(): number {
    return Number(process.env.WASCHED_RUN);
  },
  get attempt(): number {
    return Number(process.env.WASCHED_ATTEMPT);
  },
  get due(): Date {
    due ??= new Date(process.env.WASCHED_DUE);
    return due;
  },
  state,
  input,
  output,
  log,
  wake,
  nextTime: (schedule: string, after = new Date()) => moment(call("next_time", String(schedule), Number(after)), schedule),
  jobInfo,
  listJobs: (): string[] => JSON.parse(String(ask("list_jobs"))),
};
