// Gives a plugin written in AssemblyScript its log, state, HTTP, sockets and the schedules.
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
@external("wasched", "http_no_redirect") declare function host_http_no_redirect(handle: i32): i32;
@external("wasched", "http_nonblock") declare function host_http_nonblock(handle: i32): i32;
@external("wasched", "http_write") declare function host_http_write(handle: i32, data: ArrayBuffer, len: i32): i32;
@external("wasched", "http_send") declare function host_http_send(handle: i32): i32;
@external("wasched", "http_headers") declare function host_http_headers(handle: i32, buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "http_read") declare function host_http_read(handle: i32, buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "http_close") declare function host_http_close(handle: i32): i32;
@external("wasched", "http_error") declare function host_http_error(buf: ArrayBuffer, cap: i32): i32;
@external("wasched", "tcp_begin") declare function host_tcp_begin(host: ArrayBuffer, len: i32, port: i32): i32;
@external("wasched", "tls_begin") declare function host_tls_begin(fd: i32): i32;
@external("wasched", "tcp_finish") declare function host_tcp_finish(fd: i32): i32;

// So is a StaticArray.
@external("wasi_snapshot_preview1", "fd_read") declare function fd_read(fd: i32, buffers: StaticArray<usize>, count: i32, read: StaticArray<i32>): i32;
@external("wasi_snapshot_preview1", "fd_write") declare function fd_write(fd: i32, buffers: StaticArray<usize>, count: i32, written: StaticArray<i32>): i32;
@external("wasi_snapshot_preview1", "path_open") declare function path_open(folder: i32, follow: i32, path: ArrayBuffer, len: i32, how: i32, rights: i64, inherited: i64, flags: i32, fd: StaticArray<i32>): i32;
@external("wasi_snapshot_preview1", "fd_close") declare function fd_close(fd: i32): i32;
@external("wasi_snapshot_preview1", "sock_shutdown") declare function sock_shutdown(fd: i32, how: i32): i32;
@external("wasi_snapshot_preview1", "poll_oneoff") declare function poll_oneoff(subscriptions: StaticArray<i64>, events: StaticArray<i64>, count: i32, ready: StaticArray<i32>): i32;

const AGAIN = -6; // from a request that would have had to wait
const EAGAIN = 6; // likewise, from a socket
const READABLE = 1, WRITABLE = 2;

export enum Failure { NotFound = -1, Denied = -2, Invalid = -3, Limit = -4, IO = -5, Timeout = -7 }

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

/** The output of a job that this one follows or, for "", all of standard input. */
export function input(parent: string = ""): string | null {
  return decode(inputBytes(parent));
}

export function inputBytes(parent: string = ""): ArrayBuffer | null {
  const fd = parent == "" ? 0 : openFile("dev/inputs/" + parent, false);
  if (failed(fd)) return null;
  const count = new StaticArray<i32>(1);
  let room = new Uint8Array(4096), size = 0;
  while (fd_read(fd, [room.dataStart + size, room.length - size], 1, count) == 0 && count[0] > 0) {
    if ((size += count[0]) < room.length) continue;
    const larger = new Uint8Array(2 * size);
    larger.set(room);
    room = larger;
  }
  if (fd != 0) fd_close(fd);
  return room.buffer.slice(0, size);
}

/** Leaves up to 1 MiB for the jobs that follow, and returns 0. It counts only if this run ends ok. */
export function setOutput(output: string): i32 {
  return setOutputBytes(String.UTF8.encode(output));
}

export function setOutputBytes(output: ArrayBuffer): i32 {
  const fd = openFile("dev/output", true), count = new StaticArray<i32>(1);
  if (fd < 0) return fd;
  fd_write(fd, [changetype<usize>(output), output.byteLength], 1, count);
  fd_close(fd);
  return count[0] == output.byteLength ? 0 : Failure.Limit;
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

  /** Has a redirect come back as the response. Call it before the first write or the send. */
  noRedirect(): i32 {
    return host_http_no_redirect(this.handle);
  }

  /** Adds to the request's body. */
  write(text: string): i32 {
    return this.writeBytes(String.UTF8.encode(text));
  }

  writeBytes(data: ArrayBuffer): i32 {
    return host_http_write(this.handle, data, data.byteLength);
  }

  /** Sends the request without waiting, so that several can be under way. Call send for its status. */
  start(): i32 {
    const fd = host_http_nonblock(this.handle);
    if (fd < 0) return fd;
    fd_close(fd);
    host_http_send(this.handle); // send gets the same result
    return 0;
  }

  /** The index of a started request whose send would return at once, or Failure.Timeout. */
  static waitAny(requests: Request[], millis: i32 = -1): i32 {
    for (let i = 0; i < requests.length; i++) {
      if (host_http_send(requests[i].handle) != AGAIN) return i;
    }
    return requests.length == 0 ? Failure.Invalid : pollRequests(requests.map<i32>((request) => request.handle), millis);
  }

  /** Waits for the response, and returns its status. */
  send(): i32 {
    const ready = Request.waitAny([this]);
    return ready < 0 ? ready : host_http_send(this.handle);
  }

  /** The response's headers, as "Name: value" lines. */
  headers(): string | null {
    return decode(fetch<i32>(this.handle, (handle, buf) => host_http_headers(handle, buf, buf.byteLength)));
  }

  /** Reads from the response's body, and returns how much: 0 at its end. */
  read(buf: ArrayBuffer): i32 {
    const len = host_http_read(this.handle, buf, buf.byteLength);
    if (len != AGAIN) return len;
    const ready = pollRequests([this.handle], -1);
    return ready < 0 ? ready : host_http_read(this.handle, buf, buf.byteLength);
  }

  /** Reads the rest of the response's body. */
  text(): string | null {
    return readText<Request>(this);
  }

  /** Frees the handle. A run can hold only a few. */
  close(): void {
    host_http_close(this.handle);
    this.handle = -1;
  }
}

/** A TCP connection to a "tcp://" host of the job's `hosts` grant. */
export class Socket {
  /** The timeout is in milliseconds, or -1 for none. It limits each wait. */
  private constructor(private fd: i32, public timeout: i32) {}

  /** Connects to a host, by the name under which it is granted. */
  static connect(host: string, port: i32, timeout: i32 = -1): Socket | null {
    const name = String.UTF8.encode(host), fd = host_tcp_begin(name, name.byteLength, port);
    if (failed(fd)) return null;
    const socket = new Socket(fd, timeout);
    if (!failed(socket.finish())) return socket;
    socket.close();
    return null;
  }

  /** Has the host do TLS from here on, checked against the name that was dialled, and returns 0. */
  startTLS(): i32 {
    const result = host_tls_begin(this.fd);
    return result < 0 ? result : this.finish();
  }

  /** Writes all of it, and returns how many bytes that was. */
  write(text: string): i32 {
    return this.writeBytes(String.UTF8.encode(text));
  }

  writeBytes(data: ArrayBuffer): i32 {
    for (let written = 0; written < data.byteLength; ) {
      const len = this.transfer(WRITABLE, data, written);
      if (len < 0) return len;
      written += len;
    }
    return data.byteLength;
  }

  /** Reads what has arrived, and returns how much: 0 at the end. */
  read(buf: ArrayBuffer): i32 {
    return this.transfer(READABLE, buf, 0);
  }

  /** Reads until the peer ends. */
  text(): string | null {
    return readText<Socket>(this);
  }

  /** Tells the peer that no more is coming. */
  closeWrite(): void {
    sock_shutdown(this.fd, 2);
  }

  close(): void {
    fd_close(this.fd);
    this.fd = -1;
  }

  private finish(): i32 {
    const ready = poll([this.fd], WRITABLE, this.timeout);
    return ready < 0 ? ready : host_tcp_finish(this.fd);
  }

  private transfer(event: i32, buf: ArrayBuffer, from: i32): i32 {
    const buffer: StaticArray<usize> = [changetype<usize>(buf) + from, buf.byteLength - from];
    const count = new StaticArray<i32>(1);
    while (true) {
      const errno = event == READABLE ? fd_read(this.fd, buffer, 1, count) : fd_write(this.fd, buffer, 1, count);
      if (errno != EAGAIN) return errno == 0 ? count[0] : Failure.IO;
      if (poll([this.fd], event, this.timeout) < 0) return Failure.Timeout;
    }
  }
}

/** Why the host last refused a call on a request, a connect or a startTLS. */
export function httpError(): string {
  const reason = decode(fetch<i32>(0, (_, buf) => host_http_error(buf, buf.byteLength)));
  return reason === null ? "" : reason;
}

// The text is decoded whole, since a read may split a character.
function readText<T>(source: T): string | null {
  const chunk = new ArrayBuffer(16384);
  let body = new ArrayBuffer(chunk.byteLength), size = 0;
  for (let len = source.read(chunk); len != 0; len = source.read(chunk)) {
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

function pollRequests(handles: i32[], millis: i32): i32 {
  const fds = handles.map<i32>((handle) => host_http_nonblock(handle));
  const refused = fds.findIndex((fd) => fd < 0);
  const ready = refused < 0 ? poll(fds, READABLE, millis) : fds[refused];
  for (let i = 0; i < fds.length; i++) fd_close(fds[i]);
  return ready;
}

// Returns the index of a descriptor that is ready for the event, or Failure.Timeout.
function poll(fds: i32[], event: i32, millis: i32): i32 {
  // A subscription has six words: a tag of ours, a kind, a descriptor or a clock, and a timeout
  // come first. An event has four, and starts with the tag.
  const subscriptions = new StaticArray<i64>(6 * (fds.length + 1)), events = new StaticArray<i64>(4 * (fds.length + 1));
  for (let i = 0; i < fds.length; i++) {
    subscriptions[6 * i] = i;
    subscriptions[6 * i + 1] = event;
    subscriptions[6 * i + 2] = fds[i];
  }
  const clock = 6 * fds.length, ready = new StaticArray<i32>(1);
  subscriptions[clock] = Failure.Timeout;
  subscriptions[clock + 2] = 1; // the monotonic one
  subscriptions[clock + 3] = i64(millis) * 1_000_000;
  poll_oneoff(subscriptions, events, millis < 0 ? fds.length : fds.length + 1, ready);
  for (let i = 0; i < ready[0]; i++) {
    if (events[4 * i] >= 0) return i32(events[4 * i]);
  }
  return Failure.Timeout;
}

function openFile(path: string, write: bool): i32 {
  const root = 3, truncate = 8, rightRead = 2, rightWrite = 64;
  const name = String.UTF8.encode(path), fd = new StaticArray<i32>(1);
  return path_open(root, 0, name, name.byteLength, write ? truncate : 0, write ? rightWrite : rightRead, 0, 0, fd) == 0 ? fd[0] : Failure.NotFound;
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
