// Random bytes, digests and HMACs, under the web's names and those of Node.js. The host computes them.

import { asBuffer, type Buffer, bytesOf, deliver } from "./buffer.ts";
import { type Bytes, call, LIMIT, lack, NOT_FOUND, view } from "./host.ts";

function getRandomValues<T extends Bytes>(array: T): T {
  call("random_get", view(array));
  return array;
}

const pool = new Uint32Array(512);
let pooled = 0;

/** Takes the place of Math.random, whose seed is in the image. */
export function random(): number {
  if (pooled === 0) pooled = getRandomValues(pool).length;
  pooled -= 2;
  return ((pool[pooled] >>> 5) * 2 ** 26 + (pool[pooled + 1] >>> 6)) / 2 ** 53;
}

export function randomUUID(): string {
  const bytes = getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function randomInt(first: number, second?: number, done?: unknown): number {
  if (typeof (done ?? second) === "function") throw new TypeError("wasched's randomInt takes no callback: it returns the number");
  const [least, range] = second === undefined ? [0, first] : [first, second - first];
  if (!Number.isSafeInteger(least) || !Number.isInteger(range) || range < 1 || range > 2 ** 48) {
    throw new RangeError("randomInt needs whole numbers, from 1 to 2^48 apart");
  }
  for (;;) {
    const drawn = random() * 2 ** 53;
    if (drawn < 2 ** 53 - (2 ** 53 % range)) return least + (drawn % range); // else low numbers would be likelier
  }
}

const hostName = (algorithm: string) => algorithm.toLowerCase().replace("-", "");

function checked(result: number, algorithm: string): number {
  if (result === NOT_FOUND) throw new Error(`the digest "${algorithm}" is not supported: use MD5, SHA-1, SHA-2, SHA3-256 or SHA3-512`);
  if (result === LIMIT) throw new RangeError("a key is over 1MiB, or the run has no memory for another hash");
  if (result < 0) throw new RangeError(algorithm ? "the rounds or the length are out of range" : "the hash is finished already");
  return result;
}

class Hash {
  readonly #handle: number;

  constructor(algorithm: string, key?: Uint8Array) {
    this.#handle = checked(call("hash_new", hostName(algorithm), Number(key !== undefined), key ?? ""), algorithm);
  }

  update(data: string | Bytes, encoding?: string): this {
    checked(call("hash_update", this.#handle, bytesOf(data, encoding)), "");
    return this;
  }

  digest(): Buffer;
  digest(encoding?: string): string | Buffer;
  digest(encoding?: string): string | Buffer {
    const sum = new Uint8Array(64);
    return deliver(sum.slice(0, checked(call("hash_sum", this.#handle, sum), "")), encoding);
  }
}

function timingSafeEqual(first: Bytes, second: Bytes): boolean {
  const [a, b] = [view(first), view(second)];
  if (a.length !== b.length) throw new RangeError("the buffers must have the same length");
  return a.reduce((differences, byte, i) => differences | (byte ^ b[i]), 0) === 0;
}

function pbkdf2Sync(password: string | Bytes, salt: string | Bytes, rounds: number, length: number, algorithm: string): Buffer {
  const key = new Uint8Array(length);
  checked(call("pbkdf2", hostName(algorithm), bytesOf(password), bytesOf(salt), Number(rounds), key), algorithm);
  return asBuffer(key);
}

type Algorithm = string | { name: string; hash?: Algorithm };

const nameOf = (algorithm: Algorithm = "") => (typeof algorithm === "string" ? algorithm : algorithm.name).toUpperCase();
const secrets = new WeakMap<object, { hash: string; bytes: Uint8Array }>();

function onlyHMAC(supported: unknown): asserts supported {
  if (!supported) throw new DOMException("of crypto.subtle, wasched has digest, and HMAC with a raw key", "NotSupportedError");
}

const subtle = {
  async digest(algorithm: Algorithm, data: Bytes): Promise<ArrayBufferLike> {
    return new Hash(nameOf(algorithm)).update(view(data)).digest().buffer;
  },
  async importKey(format: string, bytes: Bytes, algorithm: Algorithm, extractable: boolean, usages: string[]): Promise<object> {
    onlyHMAC(format === "raw" && typeof algorithm === "object" && nameOf(algorithm) === "HMAC");
    const hash = nameOf(algorithm.hash);
    const key = { type: "secret", algorithm: { name: "HMAC", hash: { name: hash } }, extractable, usages };
    secrets.set(key, { hash, bytes: view(bytes).slice() });
    return key;
  },
  async sign(algorithm: Algorithm, key: object, data: Bytes): Promise<ArrayBufferLike> {
    const secret = secrets.get(key);
    onlyHMAC(nameOf(algorithm) === "HMAC" && secret);
    return new Hash(secret.hash, secret.bytes).update(view(data)).digest().buffer;
  },
  async verify(algorithm: Algorithm, key: object, signature: Bytes, data: Bytes): Promise<boolean> {
    const right = await subtle.sign(algorithm, key, data);
    return right.byteLength === signature.byteLength && timingSafeEqual(right, signature);
  },
};

export const webcrypto = { getRandomValues, randomUUID, subtle };

export const nodeCrypto = {
  ...webcrypto,
  webcrypto,
  createHash: (algorithm: string) => new Hash(algorithm),
  createHmac: (algorithm: string, key: string | Bytes) => new Hash(algorithm, bytesOf(key)),
  hash: (algorithm: string, data: string | Bytes, encoding = "hex") => new Hash(algorithm).update(data).digest(encoding),
  randomBytes(size: number, done?: (error: null, bytes: Buffer) => void): Buffer {
    const bytes = asBuffer(getRandomValues(new Uint8Array(size)));
    if (done) queueMicrotask(() => done(null, bytes));
    return bytes;
  },
  randomFillSync: getRandomValues,
  randomInt,
  timingSafeEqual,
  pbkdf2Sync,
};

lack(Hash.prototype, "Hash", "copy write end");
lack(nodeCrypto, "node:crypto", "createCipheriv createDecipheriv createPrivateKey createPublicKey createSecretKey createSign createVerify sign verify");
lack(nodeCrypto, "node:crypto", "generateKeyPair generateKeyPairSync hkdf hkdfSync pbkdf2 privateDecrypt publicEncrypt randomFill scrypt scryptSync");
