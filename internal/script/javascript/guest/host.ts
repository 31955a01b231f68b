// Calls to the host. Package bridge lists its functions, and quickjs.go is the other end of these.

export type Bytes = ArrayBufferView | ArrayBufferLike;
type Argument = number | string | Bytes;

declare global {
  var __call: ((name: string, ...args: Argument[]) => void) | undefined;
  var __text: ((bytes: Bytes) => string | undefined) | undefined;
}

const host = globalThis.__call as NonNullable<typeof __call>;

/** Returns the string of some bytes, unless they are not UTF-8. */
export const validText = globalThis.__text as NonNullable<typeof __text>;

delete globalThis.__call;
delete globalThis.__text;

export const NOT_FOUND = -1;
export const DENIED = -2;
export const LIMIT = -4;
export const AGAIN = -6;

/** Memory that the host reads and writes by itself. */
export const cells = new Float64Array(14);

/** Calls a function, and returns its number. A string is passed as UTF-8. */
export function call(name: string, ...args: Argument[]): number {
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    if (typeof arg === "number") cells[i] = arg;
  }
  host(name, ...args);
  return cells[0];
}

const room = new Uint8Array(4096);

/** Calls a function that takes a buffer last, and returns its answer or else its error. */
export function ask(name: string, ...args: Argument[]): string | number {
  for (let buffer = room; ; ) {
    const length = call(name, ...args, buffer);
    if (length < 0) return length;
    if (length <= buffer.length) return decode(buffer.subarray(0, length));
    buffer = new Uint8Array(length);
  }
}

/** Returns a view of any bytes. */
export function view(bytes: Bytes): Uint8Array {
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (bytes instanceof ArrayBuffer) return new Uint8Array(bytes);
  throw new TypeError("expected an ArrayBuffer, a Buffer or another typed array");
}

export function encode(text: string): Uint8Array<ArrayBuffer> {
  const whole = text.toWellFormed();
  const bytes = new Uint8Array(call("length", whole));
  call("copy", whole, bytes);
  return bytes;
}

/** Reads bytes of an encoding, and returns their text and how many it has read: all, if they are the last. */
export function transcode(encoding: string, bytes: Uint8Array, last: boolean): [string, number] {
  const utf8 = new Uint8Array(3 * bytes.length + 4);
  const read = new Uint32Array(1);
  const length = call("transcode", encoding, bytes, utf8, Number(last), read);
  if (length < 0) throw new RangeError(`the encoding "${encoding}" is not supported`);
  return [validText(utf8.subarray(0, length)) ?? "", read[0]];
}

/** Reads UTF-8, and replaces what is not. */
export function decode(bytes: Uint8Array): string {
  return validText(bytes) ?? transcode("utf-8", bytes, true)[0];
}

export function join(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}

/** Gives a module those functions of Node.js that wasched lacks, so that a call fails by name. */
export function lack(module: object, moduleName: string, names: string, advice = ""): void {
  for (const name of names.split(" ")) {
    Reflect.set(module, name, () => {
      throw new Error(`wasched's ${moduleName} has no ${name}${advice}`);
    });
  }
}

const clock = new BigUint64Array(1);

/** Returns the milliseconds since the run began. */
export function elapsed(): number {
  call("clock_time_get", 2, 0, clock);
  return Number(clock[0]) / 1e6;
}
