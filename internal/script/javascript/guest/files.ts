// What node:fs is built on: WASI's calls, with the errors and descriptions of Node.js.

import { call } from "./host.ts";

export type Path = string | URL;

/** The descriptor of the root folder, which is the working folder. */
export const root = 3;

const errors: Record<number, [string, string]> = {
  2: ["EACCES", "permission denied"],
  8: ["EBADF", "bad file descriptor"],
  10: ["EBUSY", "resource busy or locked"],
  19: ["EDQUOT", "disk quota exceeded"],
  20: ["EEXIST", "file already exists"],
  22: ["EFBIG", "file too large"],
  28: ["EINVAL", "invalid argument"],
  31: ["EISDIR", "illegal operation on a directory"],
  32: ["ELOOP", "too many symbolic links encountered"],
  33: ["EMFILE", "too many open files"],
  37: ["ENAMETOOLONG", "name too long"],
  44: ["ENOENT", "no such file or directory"],
  51: ["ENOSPC", "no space left on device"],
  54: ["ENOTDIR", "not a directory"],
  55: ["ENOTEMPTY", "directory not empty"],
  63: ["EPERM", "operation not permitted"],
  69: ["EROFS", "read-only file system"],
  75: ["EXDEV", "cross-device link not permitted"],
};

export const [EEXIST, EISDIR, ENOENT] = [-20, -31, -44];

/** Returns the result of a call, or throws its error. */
export function check(result: number, syscall: string, at?: Path | number): number {
  if (result >= 0) return result;
  const [code, text] = errors[-result] ?? ["EIO", "i/o error"];
  const path = at === undefined || typeof at === "number" ? undefined : pathOf(at);
  throw Object.assign(new Error(`${code}: ${text}, ${syscall}${path === undefined ? "" : ` '${path}'`}`), { code, syscall, path });
}

export function fileURLToPath(url: Path): string {
  const parsed = new URL(url);
  if (parsed.protocol !== "file:") throw new TypeError("the URL must be of the scheme file");
  return decodeURIComponent(parsed.pathname);
}

export function pathOf(path: Path): string {
  if (typeof path === "string") return path;
  if (path instanceof URL) return fileURLToPath(path);
  throw new TypeError(`a path is a string or a URL, not ${typeof path}`);
}

/** Something whose kind is known, by WASI's number for that. */
class Kind {
  readonly #kind: number;

  constructor(kind: number) {
    this.#kind = kind;
  }

  isDirectory(): boolean {
    return this.#kind === 3;
  }

  isFile(): boolean {
    return this.#kind === 4;
  }

  isSymbolicLink(): boolean {
    return this.#kind === 7;
  }
}

export class Dirent extends Kind {
  readonly name: string;
  readonly parentPath: string;

  constructor(kind: number, name: string, parentPath: string) {
    super(kind);
    this.name = name;
    this.parentPath = parentPath;
  }

  get path(): string {
    return this.parentPath;
  }
}

export class Stats extends Kind {
  readonly size: number;
  readonly ino: number;
  readonly nlink: number;
  readonly atimeMs: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
  readonly atime: Date;
  readonly mtime: Date;
  readonly ctime: Date;

  constructor(raw: BigUint64Array) {
    const [, inode, kind, links, size, accessed, modified, changed] = Array.from(raw, Number);
    super(kind & 0xff);
    [this.size, this.ino, this.nlink] = [size, inode, links];
    [this.atimeMs, this.mtimeMs, this.ctimeMs] = [accessed, modified, changed].map((time) => Math.round(time / 1e3) / 1e3);
    [this.atime, this.mtime, this.ctime] = [this.atimeMs, this.mtimeMs, this.ctimeMs].map((time) => new Date(time));
  }
}

// As undefined, these would make every comparison false.
for (const name of ["birthtime", "birthtimeMs", "mode", "uid", "gid"]) {
  Object.defineProperty(Stats.prototype, name, {
    get() {
      throw new Error(`wasched knows no ${name} of a file, only its kind, size, atime, mtime and ctime`);
    },
  });
}

/** Describes a path or a descriptor, or returns the error's number. */
export function describe(at: Path | number, followLinks: boolean): Stats | number {
  const raw = new BigUint64Array(8);
  const result = typeof at === "number" ? call("fd_filestat_get", at, raw) : call("path_filestat_get", root, Number(followLinks), pathOf(at), raw);
  return result < 0 ? result : new Stats(raw);
}
