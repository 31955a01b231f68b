// The methods that go by a locale. The engine has no Intl, but takes a locale and options without a
// word. Here strings compare in any language, all else is written as in en-US, and the rest is refused.

import { call } from "./host.ts";

export function replace(target: object, name: string, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

function inEnglish<T>(prototype: object, name: string, write: (value: T) => string): void {
  replace(prototype, name, function (this: T, locale?: string, options?: object): string {
    if (options !== undefined || (locale !== undefined && locale !== "en-US" && locale !== "en")) {
      throw new RangeError(`${name} takes no locale or options, since wasched has no Intl: use toISOString, toFixed or the getters`);
    }
    return write(this);
  });
}

const two = (n: number) => String(n).padStart(2, "0");
const day = (d: Date) => `${d.getMonth() + 1}/${d.getDate()}/${d.getFullYear()}`;
const time = (d: Date) => `${d.getHours() % 12 || 12}:${two(d.getMinutes())}:${two(d.getSeconds())} ${d.getHours() < 12 ? "AM" : "PM"}`;
const valid = (write: (d: Date) => string) => (d: Date) => (Number.isNaN(d.getTime()) ? "Invalid Date" : write(d));
const grouped = (n: bigint) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");

function number(n: number): string {
  if (!Number.isFinite(n)) return String(n).replace("Infinity", "∞");
  const [digits, exponent] = Math.abs(n).toExponential().split("e"); // rounding goes by the decimal digits
  const shift = 4 + Number(exponent) - Math.max(digits.length - 2, 0);
  const whole = BigInt(digits.replace(".", ""));
  const thousandths = ((shift < 0 ? whole / 10n ** BigInt(-shift) : whole * 10n ** BigInt(shift)) + 5n) / 10n;
  const fraction = `.${String(thousandths % 1000n).padStart(3, "0")}`.replace(/\.?0*$/, "");
  return (n < 0 || Object.is(n, -0) ? "-" : "") + grouped(thousandths / 1000n) + fraction;
}

inEnglish(Date.prototype, "toLocaleDateString", valid(day));
inEnglish(Date.prototype, "toLocaleTimeString", valid(time));
inEnglish(
  Date.prototype,
  "toLocaleString",
  valid((d) => `${day(d)}, ${time(d)}`),
);
inEnglish(Number.prototype, "toLocaleString", (n: number) => number(Number(n)));
inEnglish(BigInt.prototype, "toLocaleString", grouped);
inEnglish(Array.prototype, "toLocaleString", (list: (object | null)[]) => list.map((item) => item?.toLocaleString()).join());
inEnglish(String.prototype, "toLocaleUpperCase", (text: string) => text.toUpperCase());
inEnglish(String.prototype, "toLocaleLowerCase", (text: string) => text.toLowerCase());

interface Collation {
  numeric?: boolean;
  sensitivity?: string;
}

const sensitivities = ["variant", "accent", "base"];

replace(String.prototype, "localeCompare", function (this: string, other: unknown, locale?: string | string[], options: Collation = {}): number {
  const { numeric, sensitivity = "variant", ...rest } = options;
  let texts = [String(this), String(other)];
  if (numeric) {
    const width = (texts.join().match(/\d+/g) ?? []).reduce((most, digits) => Math.max(most, digits.length), 0);
    texts = texts.map((text) => text.replace(/\d+/g, (digits) => digits.padStart(width, "0")));
  }
  const order = call("collate", [locale].flat()[0] ?? "en", sensitivities.indexOf(sensitivity), ...texts);
  if (order < 0 || Object.keys(rest).length > 0) throw new RangeError("localeCompare takes a locale, numeric, any sensitivity but case, and up to 1MiB of text");
  return order - 1;
});
