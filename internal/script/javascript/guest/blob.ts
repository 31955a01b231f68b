// Blob, File and FormData, all in memory.

import { ReadableStream } from "web-streams-polyfill";
import { randomUUID } from "./crypto.ts";
import { type Bytes, decode, encode, join, view } from "./host.ts";

type Part = string | Bytes | Blob;

export class Blob {
  readonly #bytes: Uint8Array<ArrayBuffer>;
  readonly type: string;

  constructor(parts: Iterable<Part> = [], options: { type?: string } = {}) {
    const isBytes = (part: Part) => ArrayBuffer.isView(part) || part instanceof ArrayBuffer;
    this.#bytes = join(Array.from(parts, (part) => (part instanceof Blob ? part.#bytes : isBytes(part) ? view(part) : encode(String(part)))));
    this.type = /^[ -~]*$/.test(options.type ?? "") ? (options.type ?? "").toLowerCase() : "";
  }

  static bytesOf(blob: Blob): Uint8Array {
    return blob.#bytes;
  }

  get size(): number {
    return this.#bytes.length;
  }

  get [Symbol.toStringTag](): string {
    return this.constructor.name;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  async text(): Promise<string> {
    return decode(this.#bytes);
  }

  stream(): ReadableStream<Uint8Array> {
    return ReadableStream.from([this.#bytes.slice()]);
  }
}

export class File extends Blob {
  readonly name: string;
  readonly lastModified: number;

  constructor(parts: Iterable<Part>, name: string, options: { type?: string; lastModified?: number } = {}) {
    super(parts, options);
    this.name = String(name);
    this.lastModified = options.lastModified ?? Date.now();
  }
}

type Field = [name: string, value: string | File];

export class FormData {
  #fields: Field[] = [];

  get [Symbol.toStringTag](): string {
    return "FormData";
  }

  append(name: string, value: unknown, filename?: string): void {
    const file = (blob: Blob) => new File([blob], filename ?? (blob instanceof File ? blob.name : "blob"), blob);
    this.#fields.push([String(name), value instanceof Blob ? file(value) : String(value)]);
  }

  set(name: string, value: unknown, filename?: string): void {
    this.delete(name);
    this.append(name, value, filename);
  }

  delete(name: string): void {
    this.#fields = this.#fields.filter((field) => field[0] !== name);
  }

  getAll(name: string): Field[1][] {
    return this.#fields.filter((field) => field[0] === name).map((field) => field[1]);
  }

  get(name: string): Field[1] | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  entries(): IteratorObject<Field> {
    return this.#fields.values();
  }

  keys(): IteratorObject<string> {
    return this.entries().map((field) => field[0]);
  }

  values(): IteratorObject<Field[1]> {
    return this.entries().map((field) => field[1]);
  }

  forEach(visit: (value: Field[1], name: string, form: FormData) => void): void {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator](): IteratorObject<Field> {
    return this.entries();
  }
}

/** Encodes a form as multipart/form-data. */
export function multipart(form: FormData): Blob {
  const boundary = `wasched-${randomUUID()}`;
  const quoted = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = [...form].flatMap(([name, value]): Part[] => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`;
    if (typeof value === "string") return [`${head}\r\n\r\n${value.replace(/\r\n?|\n/g, "\r\n")}\r\n`];
    return [`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`, value, "\r\n"];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}
