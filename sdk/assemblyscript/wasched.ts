// Gives a plugin written in AssemblyScript its log, state, HTTP and the schedules.
//
// The language cannot catch, so a refusal is a result: null for text, and otherwise one of
// the negative numbers of Failure. Times are Unix milliseconds.

// An ArrayBuffer is passed as a pointer to its bytes.
@external("wasched", "log") declare function host_log(level: i32, text: ArrayBuffer, len: i32): void;
@external("wasched", "next_time") declare function host_next_time(schedule: ArrayBuffer, len: i32, after: i64): i64;
@external("wasched", "wake") declare function host_wake(when: ArrayBuffer, len: i32): i64;
@external("wasched", "job_info") declare function host_job_info(name: ArrayBuffer, len: i32, buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "list_jobs") declare function host_list_jobs(buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "kv_get") declare function host_kv_get(key: ArrayBuffer, len: i32, buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "kv_set") declare function host_kv_set(key: ArrayBuffer, len: i32, value: ArrayBuffer, valueLen: i32): i32;
@external("wasched", "kv_delete") declare function host_kv_delete(key: ArrayBuffer, len: i32): i32;
@external("wasched", "kv_keys") declare function host_kv_keys(buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "http_open") declare function host_http_open(method: ArrayBuffer, m: i32, url: ArrayBuffer, u: i32, headers: ArrayBuffer, h: i32): i32;
@external("wasched", "http_timeout") declare function host_http_timeout(handle: i32, millis: i32): i32;
@external("wasched", "http_write") declare function host_http_write(handle: i32, data: ArrayBuffer, len: i32): i32;
@external("wasched", "http_send") declare function host_http_send(handle: i32): i32;
@external("wasched", "http_headers") declare function host_http_headers(handle: i32, buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "http_read") declare function host_http_read(handle: i32, buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "http_close") declare function host_http_close(handle: i32): i32;
@external("wasched", "http_error") declare function host_http_error(buf: ArrayBuffer, cap: i32): i32;

export enum Failure { NotFound = -1, Denied = -2, Invalid = -3, Limit = -4, IO = -5 }

export enum Level { Debug, Info, Warn, Error }

/** Why a function last returned null. */
export let failure: Failure = Failure.IO;

/** Writes a message to the run's log. */
export function log(level: Level, message: string): void {
  const text = String.UTF8.encode(message);
  host_log(level, text, text.byteLength);
}

/** The first time of a schedule after the given one, in the job's zone; 0 for never. */
export function nextTime(schedule: string, after: i64): i64 {
  const text = String.UTF8.encode(schedule);
  return host_next_time(text, text.byteLength, after);
}

/** Asks for one more run, "in 90s" or at a schedule's next time, and returns that time. */
export function wake(when: string): i64 {
  const text = String.UTF8.encode(when);
  return host_wake(text, text.byteLength);
}

/** JSON about the named job, or for "" the running one. */
export function jobInfo(name: string = ""): string | null {
  return decode(fetch<ArrayBuffer>(String.UTF8.encode(name), (n, buf) => host_job_info(n, n.byteLength, buf, buf.byteLength)));
}

/** A JSON array of the jobs that this one may see. */
export function listJobs(): string | null {
  return decode(fetch<i32>(0, (_, buf) => host_list_jobs(buf, buf.byteLength)));
}

/** A value of the job's state, or null. */
export function get(key: string): string | null {
  return decode(getBytes(key));
}

export function getBytes(key: string): ArrayBuffer | null {
  return fetch<ArrayBuffer>(String.UTF8.encode(key), (k, buf) => host_kv_get(k, k.byteLength, buf, buf.byteLength));
}

/** Stores a value and returns 0. Later runs see it only if this one ends ok. */
export function set(key: string, value: string): i32 {
  return setBytes(key, String.UTF8.encode(value));
}

export function setBytes(key: string, value: ArrayBuffer): i32 {
  const k = String.UTF8.encode(key);
  return host_kv_set(k, k.byteLength, value, value.byteLength);
}

/** Removes a key and returns 0, or Failure.NotFound. */
export function remove(key: string): i32 {
  const k = String.UTF8.encode(key);
  return host_kv_delete(k, k.byteLength);
}

/** A sorted JSON array of the state's keys. */
export function keys(): string | null {
  return decode(fetch<i32>(0, (_, buf) => host_kv_keys(buf, buf.byteLength)));
}

/** An HTTP request to a host of the job's `hosts` grant: open, write, send, read, close. */
export class Request {
  private constructor(private handle: i32) {}

  /** Headers are "Name: value" lines. */
  static open(method: string, url: string, headers: string = ""): Request | null {
    const m = String.UTF8.encode(method), u = String.UTF8.encode(url), h = String.UTF8.encode(headers);
    const handle = host_http_open(m, m.byteLength, u, u.byteLength, h, h.byteLength);
    return failed(handle) ? null : new Request(handle);
  }

  /** Limits the request's time. Call it before the first write or the send. */
  timeout(millis: i32): i32 {
    return host_http_timeout(this.handle, millis);
  }

  /** Adds to the request's body. */
  write(text: string): i32 {
    return this.writeBytes(String.UTF8.encode(text));
  }

  writeBytes(data: ArrayBuffer): i32 {
    return host_http_write(this.handle, data, data.byteLength);
  }

  /** Waits for the response, and returns its status. */
  send(): i32 {
    return host_http_send(this.handle);
  }

  /** The response's headers, as "Name: value" lines. */
  headers(): string | null {
    return decode(fetch<i32>(this.handle, (handle, buf) => host_http_headers(handle, buf, buf.byteLength)));
  }

  /** Reads from the response's body, and returns how much: 0 at its end. */
  read(buf: ArrayBuffer): i32 {
    return host_http_read(this.handle, buf, buf.byteLength);
  }

  /** Reads the rest of the response's body. It is decoded whole: a read may split a character. */
  text(): string | null {
    const chunk = new ArrayBuffer(16384);
    let body = new ArrayBuffer(chunk.byteLength), size = 0;
    for (let len = this.read(chunk); len != 0; len = this.read(chunk)) {
      if (failed(len)) return null;
      if (size + len > body.byteLength) {
        const larger = new ArrayBuffer(2 * body.byteLength);
        memory.copy(changetype<usize>(larger), changetype<usize>(body), size);
        body = larger;
      }
      memory.copy(changetype<usize>(body) + size, changetype<usize>(chunk), len);
      size += len;
    }
    return decode(body.slice(0, size));
  }

  /** Frees the handle. A run can hold only a few. */
  close(): void {
    host_http_close(this.handle);
    this.handle = -1;
  }
}

/** Why the last HTTP call failed. */
export function httpError(): string {
  const reason = decode(fetch<i32>(0, (_, buf) => host_http_error(buf, buf.byteLength)));
  return reason === null ? "" : reason;
}

function failed(result: i32): bool {
  if (result < 0) failure = result;
  return result < 0;
}

// Returns what a query writes, asking again for as long as that does not fit. There are no
// closures, so the query's argument comes along.
function fetch<T>(argument: T, query: (argument: T, buf: ArrayBuffer) => i32): ArrayBuffer | null {
  let buf = new ArrayBuffer(512), len = query(argument, buf);
  while (len > buf.byteLength) {
    buf = new ArrayBuffer(len);
    len = query(argument, buf);
  }
  return failed(len) ? null : buf.slice(0, len);
}

function decode(bytes: ArrayBuffer | null): string | null {
  return bytes === null ? null : String.UTF8.decode(bytes);
}
