import { format, inspect } from "node-inspect-extracted";
import { call, elapsed } from "./host.ts";

inspect.defaultOptions.maxStringLength = null; // a secret that is cut in two could not be masked

/** Words values as console.log does. */
export function describe(args: unknown[]): string {
  return args.length === 1 && typeof args[0] === "string" ? args[0] : format(...args);
}

let indent = "";

function printer(fd: number): (...args: unknown[]) => void {
  return (...args) => {
    const text = describe(args);
    call("fd_write", fd, `${indent ? indent + text.replaceAll("\n", `\n${indent}`) : text}\n`);
  };
}

const log = printer(1);
const error = printer(2);
const counts = new Map<string, number>();
const starts = new Map<string, number>();

function group(...args: unknown[]): void {
  if (args.length > 0) log(...args);
  indent += "  ";
}

function timeLog(label = "default", ...args: unknown[]): void {
  log(`${label}: ${(elapsed() - (starts.get(label) ?? 0)).toFixed(3)}ms`, ...args);
}

export const console = {
  log,
  info: log,
  debug: log,
  table: (rows: unknown) => log(rows),
  dir: (value: unknown, options?: { depth?: number | null }) => log(inspect(value, options)),
  error,
  warn: error,
  trace: (...args: unknown[]) => error(new Error(describe(args)).stack?.replace("Error", "Trace")),
  assert: (holds?: unknown, ...args: unknown[]) => void (holds || error(`Assertion failed${args.length ? `: ${describe(args)}` : ""}`)),
  count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  countReset: (label = "default") => void counts.delete(label),
  group,
  groupCollapsed: group,
  groupEnd: () => {
    indent = indent.slice(2);
  },
  time: (label = "default") => void starts.set(label, elapsed()),
  timeLog,
  timeEnd: timeLog,
};
