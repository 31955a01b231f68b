// Puts right what the engine gets wrong about local time.
//
// To turn a local time into an instant, it takes the zone's offset at the same reading in UTC,
// which is an hour off around a change of the clocks. And it has no Intl, but takes options for
// one without a word, so that a time asked for in another zone would come in the job's.

import { cells } from "./host.ts";

/** While this cell is set, the host takes the engine's question to be about a local time. */
const wallClockCell = 10;

function byWallClock<T>(work: () => T): T {
  cells[wallClockCell] = 1;
  try {
    return work();
  } finally {
    cells[wallClockCell] = 0;
  }
}

const Native = Date;
const { getTime, setTime, getTimezoneOffset } = Native.prototype;
const parse = Native.parse;

function replace(target: object, name: string, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

globalThis.Date = new Proxy(Native, {
  construct: (_, args, target) => byWallClock(() => Reflect.construct(Native, args, target === Date ? Native : target)),
});
replace(Native.prototype, "constructor", Date);
replace(Native, "parse", (text: string) => byWallClock(() => parse(text)));

for (const field of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"] as const) {
  const setInUTC: (...values: number[]) => number = Native.prototype[`setUTC${field}`];
  replace(Native.prototype, `set${field}`, function (this: Date, ...values: number[]): number {
    const wall = new Native(getTime.call(this) - getTimezoneOffset.call(this) * 60_000);
    setInUTC.apply(wall, values);
    return setTime.call(this, getTime.call(wall) + byWallClock(() => getTimezoneOffset.call(wall)) * 60_000);
  });
}

for (const [prototype, name] of [
  [Native.prototype, "toLocaleString"],
  [Native.prototype, "toLocaleDateString"],
  [Native.prototype, "toLocaleTimeString"],
  [Number.prototype, "toLocaleString"],
] as const) {
  const plain: () => string = Reflect.get(prototype, name);
  replace(prototype, name, function (this: unknown, locale?: string, options?: object): string {
    if (options !== undefined || (locale !== undefined && locale !== "en-US" && locale !== "en")) {
      throw new RangeError(`${name} takes no locale or options, since wasched has no Intl: use toISOString, toFixed or the getters`);
    }
    return plain.call(this);
  });
}
