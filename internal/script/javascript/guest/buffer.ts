// The package's Buffer, with base64url, and with the engine's or the host's conversions in place of its slow ones.

import { Buffer } from "buffer/index.js";
import { type Bytes, call, decode, encode, view } from "./host.ts";

export { Buffer };

/** Returns a Buffer that shares these bytes. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Object.setPrototypeOf(bytes, Buffer.prototype);
}

const nameOf = (encoding: unknown) => (typeof encoding === "string" && encoding ? encoding.toLowerCase().replace("-", "") : "utf8");
const packaged = { from: Buffer.from, byteLength: Buffer.byteLength, isEncoding: Buffer.isEncoding, toString: Buffer.prototype.toString };

function fromText(text: string, encoding: string): Buffer {
  if (encoding === "utf8") return asBuffer(encode(text));
  if (encoding !== "base64" && encoding !== "base64url") return packaged.from(text, encoding);
  const digits = text
    .split("=", 1)[0]
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z0-9+/]/g, "");
  return asBuffer(Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits));
}

Object.assign(Buffer, {
  from: (value: unknown, ...rest: unknown[]): Buffer =>
    typeof value === "string" ? fromText(value, nameOf(rest[0])) : Reflect.apply(packaged.from, Buffer, [value, ...rest]),
  byteLength: (value: string, encoding?: string) =>
    typeof value === "string" && nameOf(encoding) === "utf8" ? call("length", value) : packaged.byteLength(value, encoding?.replace("url", "")),
  isEncoding: (encoding: string) => encoding === "base64url" || packaged.isEncoding(encoding),
});

Buffer.prototype.toString = function (this: Buffer, encoding?: string, start = 0, end?: number): string {
  const bytes = view(this).subarray(Math.max(start, 0), end === undefined ? end : Math.max(end, 0));
  switch (nameOf(encoding)) {
    case "utf8":
      return decode(bytes);
    case "hex":
      return bytes.toHex();
    case "base64":
      return bytes.toBase64();
    case "base64url":
      return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
  }
  return packaged.toString.call(this, encoding, start, end);
};

/** Returns the bytes of what Node.js's functions take for data. */
export function bytesOf(data: string | Bytes, encoding?: string | null): Uint8Array {
  return typeof data === "string" ? fromText(data, nameOf(encoding)) : view(data);
}

/** Returns bytes as those functions do: as text if an encoding is asked for. */
export function deliver(bytes: Uint8Array, encoding?: string | null): string | Buffer {
  return encoding && encoding !== "buffer" ? asBuffer(bytes).toString(encoding) : asBuffer(bytes);
}
