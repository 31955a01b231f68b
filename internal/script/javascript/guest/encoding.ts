import { TransformStream } from "web-streams-polyfill";
import { type Bytes, encode, join, transcode, validText, view } from "./host.ts";

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return encode(String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const bytes = encode(text.slice(0, target.length + 1));
    let written = Math.min(bytes.length, target.length);
    while ((bytes[written] & 0xc0) === 0x80) written--; // back to the start of a character
    target.set(bytes.subarray(0, written));
    return { read: validText(bytes.subarray(0, written))?.length ?? 0, written };
  }
}

interface DecoderOptions {
  fatal?: boolean;
  ignoreBOM?: boolean;
}

const none: Uint8Array = new Uint8Array();

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #left = none; // the start of a character
  #begun = false;

  constructor(label = "utf-8", options: DecoderOptions = {}) {
    this.encoding = label
      .trim()
      .toLowerCase()
      .replace(/^utf8$/, "utf-8");
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
    // A package may make one as it is loaded into the image, when the host cannot be called.
    if (this.encoding !== "utf-8") transcode(this.encoding, none, true);
  }

  decode(input: Bytes = none, options: { stream?: boolean } = {}): string {
    const bytes = this.#left.length > 0 ? join([this.#left, view(input)]) : view(input);
    const isUTF8 = this.encoding === "utf-8";
    const whole = isUTF8 ? validText(bytes) : undefined;
    const [text, read] = whole === undefined ? transcode(this.encoding, bytes, !options.stream) : [whole, bytes.length];
    const first = !this.#begun;
    this.#left = bytes.slice(read);
    this.#begun = Boolean(options.stream) && (this.#begun || text !== "");
    if (this.fatal && whole === undefined && (isUTF8 ? validText(bytes.subarray(0, read)) === undefined : text.includes("\ufffd"))) {
      throw new TypeError(`the bytes are not valid ${this.encoding}`);
    }
    return first && !this.ignoreBOM && text.startsWith("\ufeff") ? text.slice(1) : text;
  }
}

export class TextDecoderStream extends TransformStream<Bytes, string> {
  constructor(label?: string, options?: DecoderOptions) {
    const decoder = new TextDecoder(label, options);
    const pass = (text: string, to: { enqueue(text: string): void }) => void (text && to.enqueue(text));
    super({
      transform: (piece, to) => pass(decoder.decode(piece, { stream: true }), to),
      flush: (to) => pass(decoder.decode(), to),
    });
  }
}

export class TextEncoderStream extends TransformStream<string, Uint8Array> {
  constructor() {
    let left = ""; // the first half of a pair
    super({
      transform(piece, to) {
        const text = left + piece;
        left = /[\ud800-\udbff]$/.test(text) ? text.slice(-1) : "";
        to.enqueue(encode(text.slice(0, text.length - left.length)));
      },
      flush: (to) => void (left && to.enqueue(encode(left))),
    });
  }
}
