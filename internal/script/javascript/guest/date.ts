// Puts right what the engine gets wrong about local time.
//
// To turn a local time into an instant, it takes the zone's offset at the same reading in UTC,
// which is an hour off around a change of the clocks.

import { cells } from "./host.ts";
import { replace } from "./locale.ts";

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
