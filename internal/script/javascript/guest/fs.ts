// The common parts of node:fs. Every form does its work at once.

import { type Buffer, bytesOf, deliver } from "./buffer.ts";
import { random } from "./crypto.ts";
import { check, Dirent, describe, EEXIST, EISDIR, ENOENT, type Path, pathOf, root, Stats } from "./files.ts";
import { type Bytes, call, decode, join, lack, view } from "./host.ts";
import { timerFunctions } from "./loop.ts";

interface Options {
  encoding?: string | null;
  flag?: string;
  recursive?: boolean;
  force?: boolean;
  withFileTypes?: boolean;
  throwIfNoEntry?: boolean;
}

type Given = Options | string | null;

const optionsOf = (given?: Given): Options => (typeof given === "string" ? { encoding: given } : (given ?? {}));

// WASI's flags and rights.
const [CREATE, FOLDER, EXCLUSIVE, TRUNCATE] = [1, 2, 4, 8];
const [READ, WRITE] = [1 << 1, 1 << 6];
const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };

function openSync(path: Path, flag = "r"): number {
  if (!/^[rwa][xs+]{0,2}$/.test(flag)) throw new TypeError(`the flag ${flag} is not one such as "r", "w" or "a"`);
  const how = (flag[0] === "r" ? 0 : CREATE) | (flag[0] === "w" ? TRUNCATE : 0) | (flag.includes("x") ? EXCLUSIVE : 0);
  const rights = flag.includes("+") ? READ | WRITE : flag[0] === "r" ? READ : WRITE;
  return check(call("path_open", root, 1, pathOf(path), how, rights, 0, Number(flag[0] === "a")), "open", path);
}

function closeSync(fd: number): void {
  check(call("fd_close", Number(fd)), "close");
}

function withFile<T>(file: Path | number, flag: string, work: (fd: number) => T): T {
  if (typeof file === "number") return work(file);
  const fd = openSync(file, flag);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

type Position = number | bigint | null;

interface Range {
  offset?: number;
  length?: number;
  position?: Position;
}

function transfer(name: "read" | "write", fd: number, bytes: Uint8Array, position?: Position): number {
  const at = Number(position ?? -1);
  return check(at < 0 ? call(`fd_${name}`, Number(fd), bytes) : call(`fd_p${name}`, Number(fd), bytes, at), name);
}

function transferPart(name: "read" | "write", fd: number, bytes: Bytes, { offset, length, position }: Range): number {
  const rest = view(bytes).subarray(offset ?? 0);
  return transfer(name, fd, rest.subarray(0, length ?? rest.length), position);
}

function readSync(fd: number, bytes: Bytes, offset?: number | Range, length?: number, position?: Position): number {
  return transferPart("read", fd, bytes, typeof offset === "object" && offset ? offset : { offset, length, position });
}

function writeSync(fd: number, data: string | Bytes, offset?: number | Range, length?: number | string, position?: Position): number {
  if (typeof data === "string") return transfer("write", fd, bytesOf(data, length as string | undefined), offset as Position);
  return transferPart("write", fd, data, typeof offset === "object" && offset ? offset : { offset, length: length as number, position });
}

export function readFileSync(file: Path | number, given?: Given): string | Buffer {
  const { encoding, flag = "r" } = optionsOf(given);
  return withFile(file, flag, (fd) => {
    const pieces: Uint8Array[] = [];
    for (let size = statSync(fd)?.size || 4096; ; size = 4096 << Math.min(pieces.length - 1, 8)) {
      const room = new Uint8Array(size);
      const length = transfer("read", fd, room);
      if (length === 0) return deliver(pieces.length === 1 ? pieces[0] : join(pieces), encoding);
      pieces.push(length === size ? room : room.slice(0, length));
    }
  });
}

export function writeFileSync(file: Path | number, data: string | Bytes, given?: Given, usualFlag = "w"): void {
  const { encoding, flag = usualFlag } = optionsOf(given);
  const bytes = bytesOf(data, encoding);
  withFile(file, flag, (fd) => {
    for (let at = 0; at < bytes.length; ) at += transfer("write", fd, bytes.subarray(at));
  });
}

function copyFileSync(from: Path, to: Path, mode = 0): void {
  const [source, target] = [describe(from, true), describe(to, true)];
  if (source instanceof Stats && target instanceof Stats && source.ino === target.ino && !mode) return; // opening would empty it
  withFile(from, "r", (reading) =>
    withFile(to, mode & constants.COPYFILE_EXCL ? "wx" : "w", (writing) => {
      const room = new Uint8Array(64 << 10);
      for (let length = readSync(reading, room); length > 0; length = readSync(reading, room)) writeFileSync(writing, room.subarray(0, length));
    }),
  );
}

function statSync(at: Path | number, options?: Options, followLinks = true): Stats | undefined {
  const found = describe(at, followLinks);
  if (typeof found !== "number") return found;
  if (found !== ENOENT || options?.throwIfNoEntry !== false) check(found, "stat", at);
  return undefined;
}

function entriesOf(path: string): Dirent[] {
  const fd = check(call("path_open", root, 1, path, FOLDER, READ, 0, 0), "scandir", path);
  const [entries, room, headSize] = [[] as Dirent[], new Uint8Array(64 << 10), 24];
  const heads = new DataView(room.buffer);
  try {
    for (let cookie = 0, length = room.length; length === room.length; ) {
      length = check(call("fd_readdir", fd, room, cookie), "scandir", path);
      for (let at = 0; at + headSize <= length; cookie++) {
        const [kind, end] = [room[at + 20], at + headSize + heads.getUint32(at + 16, true)];
        if (end > length) break;
        const name = decode(room.subarray(at + headSize, end));
        if (name !== "." && name !== "..") entries.push(new Dirent(kind, name, path));
        at = end;
      }
    }
  } finally {
    closeSync(fd);
  }
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function readdirSync(path: Path, given?: Given): (string | Dirent)[] {
  const { recursive, withFileTypes } = optionsOf(given);
  const top = pathOf(path);
  const entries = entriesOf(top);
  for (const entry of recursive ? entries : []) {
    for (const below of entry.isDirectory() ? entriesOf(`${entry.parentPath}/${entry.name}`) : []) entries.push(below);
  }
  return withFileTypes ? entries : entries.map((entry) => `${entry.parentPath}/${entry.name}`.slice(top.length + 1));
}

function mkdirSync(path: Path, options?: Options): void {
  const name = pathOf(path).replace(/(.)\/+$/, "$1");
  const above = name.slice(0, Math.max(name.lastIndexOf("/"), 0));
  if (options?.recursive && above && !existsSync(above)) mkdirSync(above, options);
  const result = call("path_create_directory", root, name);
  if (result !== EEXIST || !options?.recursive || !statSync(name)?.isDirectory()) check(result, "mkdir", path);
}

function mkdtempSync(prefix: string): string {
  const path = prefix + random().toString(36).slice(2, 8).padEnd(6, "0");
  mkdirSync(path);
  return path;
}

function rmSync(path: Path, options?: Options): void {
  const found = statSync(path, { throwIfNoEntry: !options?.force }, false);
  if (found && !found.isDirectory()) unlinkSync(path);
  if (!found?.isDirectory()) return;
  if (!options?.recursive) check(EISDIR, "rm", path);
  for (const entry of entriesOf(pathOf(path))) rmSync(`${entry.parentPath}/${entry.name}`, options);
  rmdirSync(path);
}

function rmdirSync(path: Path, options?: Options): void {
  if (options?.recursive) rmSync(path, options);
  else check(call("path_remove_directory", root, pathOf(path)), "rmdir", path);
}

function unlinkSync(path: Path): void {
  check(call("path_unlink_file", root, pathOf(path)), "unlink", path);
}

function existsSync(path: Path): boolean {
  return (typeof path === "string" || path instanceof URL) && describe(path, true) instanceof Stats;
}

function accessSync(path: Path, mode = constants.F_OK): void {
  if (statSync(path)?.isFile() && mode & constants.W_OK) closeSync(openSync(path, "r+"));
}

function utimesSync(path: Path, accessed: number | Date, modified: number | Date): void {
  const nanoseconds = (time: number | Date) => (time instanceof Date ? time.getTime() * 1e6 : time * 1e9);
  check(call("path_filestat_set_times", root, 1, pathOf(path), nanoseconds(accessed), nanoseconds(modified), 0b101), "utime", path);
}

/** The functions that also have a form with a callback, and one with a promise. */
const basic = {
  access: accessSync,
  appendFile: (file: Path | number, data: string | Bytes, given?: Given) => writeFileSync(file, data, given, "a"),
  copyFile: copyFileSync,
  lstat: (path: Path, options?: Options) => statSync(path, options, false),
  mkdir: mkdirSync,
  mkdtemp: mkdtempSync,
  readFile: readFileSync,
  readdir: readdirSync,
  rename: (from: Path, to: Path) => void check(call("path_rename", root, pathOf(from), root, pathOf(to)), "rename", from),
  rm: rmSync,
  rmdir: rmdirSync,
  stat: (path: Path, options?: Options) => statSync(path, options),
  truncate: (path: Path, size = 0) => void withFile(path, "r+", (fd) => check(call("fd_filestat_set_size", fd, Number(size)), "truncate")),
  unlink: unlinkSync,
  utimes: utimesSync,
  writeFile: (file: Path | number, data: string | Bytes, given?: Given) => writeFileSync(file, data, given),
};

export const promises: Record<string, unknown> = { constants };
export const fs: Record<string, unknown> = { constants, promises, Dirent, Stats, existsSync, openSync, closeSync, readSync, writeSync };
fs.fstatSync = basic.stat;
fs.fsyncSync = (fd: number) => void check(call("fd_sync", Number(fd)), "fsync");

for (const [name, work] of Object.entries(basic)) {
  const promised = async (...args: unknown[]): Promise<unknown> => Reflect.apply(work, undefined, args);
  promises[name] = promised;
  fs[`${name}Sync`] = work;
  fs[name] = (...args: unknown[]) => {
    const done = args.pop();
    if (typeof done !== "function") throw new TypeError(`fs.${name} needs a callback: or use fs.${name}Sync, or node:fs/promises`);
    promised(...args).then(
      (result) => timerFunctions.setImmediate(() => done(null, result)),
      (error) => timerFunctions.setImmediate(() => done(error)),
    );
  };
}

for (const module of [fs, promises]) {
  lack(module, "node:fs", "createReadStream createWriteStream open read write", ": for a file in pieces, use openSync, readSync and writeSync");
  for (const name of "chmod chown cp glob link opendir readlink realpath statfs symlink watch".split(" ")) lack(module, "node:fs", `${name} ${name}Sync`);
}
