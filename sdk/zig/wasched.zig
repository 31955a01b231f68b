//! Gives a plugin written in Zig 0.15 its log, state, HTTP, sockets and the schedules.
//!
//! Times are Unix milliseconds. The caller owns whatever comes from its allocator.

const std = @import("std");
const Allocator = std.mem.Allocator;
const wasi = std.os.wasi;

const host = struct {
    const In = ?[*]const u8;
    extern "wasched" fn log(level: i32, text: In, len: usize) void;
    extern "wasched" fn next_time(schedule: In, len: usize, after: i64) i64;
    extern "wasched" fn wake(when: In, len: usize) i64;
    extern "wasched" fn job_info(name: In, len: usize, buf: [*]u8, cap: usize) i32;
    extern "wasched" fn list_jobs(buf: [*]u8, cap: usize) i32;
    extern "wasched" fn kv_get(key: In, len: usize, buf: [*]u8, cap: usize) i32;
    extern "wasched" fn kv_set(key: In, len: usize, value: In, value_len: usize) i32;
    extern "wasched" fn kv_delete(key: In, len: usize) i32;
    extern "wasched" fn kv_keys(buf: [*]u8, cap: usize) i32;
    extern "wasched" fn http_open(method: In, method_len: usize, url: In, url_len: usize, headers: In, headers_len: usize) i32;
    extern "wasched" fn http_timeout(handle: i32, millis: i32) i32;
    extern "wasched" fn http_no_redirect(handle: i32) i32;
    extern "wasched" fn http_nonblock(handle: i32) i32;
    extern "wasched" fn http_write(handle: i32, data: In, len: usize) i32;
    extern "wasched" fn http_send(handle: i32) i32;
    extern "wasched" fn http_headers(handle: i32, buf: [*]u8, cap: usize) i32;
    extern "wasched" fn http_read(handle: i32, buf: [*]u8, cap: usize) i32;
    extern "wasched" fn http_close(handle: i32) i32;
    extern "wasched" fn http_error(buf: [*]u8, cap: usize) i32;
    extern "wasched" fn tcp_begin(name: In, len: usize, port: i32) i32;
    extern "wasched" fn tls_begin(fd: i32) i32;
    extern "wasched" fn tcp_finish(fd: i32) i32;

    /// The result of a request that would have had to wait.
    const again = -6;
    const max_requests = 16;
};

pub const Error = error{ NotFound, Denied, Invalid, Limit, Io, OutOfMemory };

pub const Level = enum(i32) { debug, info, warn, err };

/// Writes a formatted message to the run's log.
pub fn log(level: Level, comptime format: []const u8, args: anytype) void {
    const text = std.fmt.allocPrint(std.heap.page_allocator, format, args) catch return;
    defer std.heap.page_allocator.free(text);
    host.log(@intFromEnum(level), in(text), text.len);
}

/// The first time of a schedule after the given one, in the job's zone; null for never.
pub fn nextTime(schedule: []const u8, after: i64) Error!?i64 {
    return time(host.next_time(in(schedule), schedule.len, after));
}

/// Asks for one more run, "in 90s" or at a schedule's next time, and returns that time.
pub fn wake(when: []const u8) Error!?i64 {
    return time(host.wake(in(when), when.len));
}

/// JSON about the named job, or for "" the running one.
pub fn jobInfo(gpa: Allocator, name: []const u8) Error![]u8 {
    return fetch(gpa, host.job_info, .{ in(name), name.len });
}

/// A JSON array of the jobs that this one may see.
pub fn listJobs(gpa: Allocator) Error![]u8 {
    return fetch(gpa, host.list_jobs, .{});
}

/// The output of a job that this one follows or, for "", all of standard input.
pub fn input(gpa: Allocator, parent: []const u8) ![]u8 {
    if (parent.len == 0) return std.fs.File.stdin().readToEndAlloc(gpa, std.math.maxInt(usize));
    var inputs = try std.fs.cwd().openDir("dev/inputs", .{});
    defer inputs.close();
    return inputs.readFileAlloc(gpa, parent, std.math.maxInt(usize));
}

/// Leaves up to 1 MiB for the jobs that follow. It counts only if this run ends ok.
pub fn setOutput(output: []const u8) !void {
    try std.fs.cwd().writeFile(.{ .sub_path = "dev/output", .data = output });
}

/// A value of the job's state.
pub fn get(gpa: Allocator, key: []const u8) Error!?[]u8 {
    return fetch(gpa, host.kv_get, .{ in(key), key.len }) catch |err| if (err == error.NotFound) null else err;
}

/// Stores a value. Later runs see it only if this one ends ok.
pub fn set(key: []const u8, value: []const u8) Error!void {
    _ = try check(host.kv_set(in(key), key.len, in(value), value.len));
}

/// Removes a key, and tells whether it was there.
pub fn delete(key: []const u8) Error!bool {
    _ = check(host.kv_delete(in(key), key.len)) catch |err| return if (err == error.NotFound) false else err;
    return true;
}

/// A sorted JSON array of the state's keys.
pub fn keys(gpa: Allocator) Error![]u8 {
    return fetch(gpa, host.kv_keys, .{});
}

/// An HTTP request to a host of the job's `hosts` grant: open, write, send, read, close.
pub const Request = struct {
    handle: i32,

    /// Headers are "Name: value" lines, or "".
    pub fn open(method: []const u8, url: []const u8, lines: []const u8) Error!Request {
        return .{ .handle = try check(host.http_open(in(method), method.len, in(url), url.len, in(lines), lines.len)) };
    }

    /// Limits the request's time. Call it before the first write or the send.
    pub fn timeout(self: Request, millis: u31) Error!void {
        _ = try check(host.http_timeout(self.handle, millis));
    }

    /// Has a redirect come back as the response. Call it before the first write or the send.
    pub fn noRedirect(self: Request) Error!void {
        _ = try check(host.http_no_redirect(self.handle));
    }

    /// Adds to the request's body.
    pub fn write(self: Request, data: []const u8) Error!void {
        _ = try check(host.http_write(self.handle, in(data), data.len));
    }

    /// Sends the request without waiting, so that several can be under way. Call `send` for its status.
    pub fn start(self: Request) Error!void {
        std.posix.close(try check(host.http_nonblock(self.handle)));
        _ = host.http_send(self.handle); // send gets the same result
    }

    /// Waits for the response, and returns its status.
    pub fn send(self: Request) Error!u16 {
        return @intCast(try self.patiently(host.http_send, .{}));
    }

    /// The response's headers, as "Name: value" lines.
    pub fn headers(self: Request, gpa: Allocator) Error![]u8 {
        return fetch(gpa, host.http_headers, .{self.handle});
    }

    /// Reads from the response's body, and returns how much: 0 at its end.
    pub fn read(self: Request, buf: []u8) Error!usize {
        return if (buf.len == 0) 0 else @intCast(try self.patiently(host.http_read, .{ buf.ptr, buf.len }));
    }

    /// Reads the rest of the response's body.
    pub fn readAll(self: Request, gpa: Allocator) Error![]u8 {
        var body: std.ArrayList(u8) = .empty;
        errdefer body.deinit(gpa);
        while (true) {
            try body.ensureUnusedCapacity(gpa, 4096);
            const len = try self.read(body.unusedCapacitySlice());
            if (len == 0) return body.toOwnedSlice(gpa);
            body.items.len += len;
        }
    }

    /// Frees the handle. A run can hold only a few.
    pub fn close(self: Request) void {
        _ = host.http_close(self.handle);
    }

    /// Repeats a call until the response has got far enough for it.
    fn patiently(self: Request, comptime function: anytype, args: anytype) Error!i32 {
        while (true) {
            const result = @call(.auto, function, .{self.handle} ++ args);
            if (result != host.again) return check(result);
            _ = try pollRequests(&.{self}, null);
        }
    }
};

/// The index of a started request whose `send` would return at once; null if there is none in time.
pub fn waitAny(requests: []const Request, millis: ?u32) Error!?usize {
    for (requests, 0..) |request, i| {
        if (host.http_send(request.handle) != host.again) return i;
    }
    return if (requests.len == 0) null else pollRequests(requests, millis);
}

fn pollRequests(requests: []const Request, millis: ?u32) Error!?usize {
    var room: [host.max_requests]wasi.fd_t = undefined;
    var fds: std.ArrayList(wasi.fd_t) = .initBuffer(&room);
    defer for (fds.items) |fd| std.posix.close(fd);
    if (requests.len > room.len) return error.Limit;
    for (requests) |request| fds.appendAssumeCapacity(try check(host.http_nonblock(request.handle)));
    return poll(fds.items, .FD_READ, millis);
}

/// A TCP connection to a "tcp://" host of the job's `hosts` grant. A `millis` of null is no limit.
pub const Socket = struct {
    file: std.fs.File,

    /// Connects to a host, by the name under which it is granted.
    pub fn connect(name: []const u8, port: u16, millis: ?u32) (Error || error{Timeout})!Socket {
        const self: Socket = .{ .file = .{ .handle = try check(host.tcp_begin(in(name), name.len, port)) } };
        errdefer self.close();
        _ = wasi.fd_fdstat_set_flags(self.file.handle, .{}); // std counts on reads and writes that wait
        try self.finish(millis);
        return self;
    }

    /// Has the host do TLS from here on, checked against the name that was dialled.
    /// Flush the writer first, and leave nothing in the reader.
    pub fn startTls(self: Socket, millis: ?u32) (Error || error{Timeout})!void {
        _ = try check(host.tls_begin(self.file.handle));
        try self.finish(millis);
    }

    /// Its `interface` is a `std.Io.Reader`.
    pub fn reader(self: Socket, buffer: []u8) std.fs.File.Reader {
        return self.file.readerStreaming(buffer);
    }

    /// Its `interface` is a `std.Io.Writer`.
    pub fn writer(self: Socket, buffer: []u8) std.fs.File.Writer {
        return self.file.writerStreaming(buffer);
    }

    /// Waits until there is more to read than a reader holds already, or the end.
    pub fn waitReadable(self: Socket, millis: ?u32) error{Timeout}!void {
        _ = poll(&.{self.file.handle}, .FD_READ, millis) orelse return error.Timeout;
    }

    /// Tells the peer that no more is coming. Flush the writer first.
    pub fn closeWrite(self: Socket) void {
        _ = wasi.sock_shutdown(self.file.handle, .{ .WR = true });
    }

    pub fn close(self: Socket) void {
        self.file.close();
    }

    fn finish(self: Socket, millis: ?u32) (Error || error{Timeout})!void {
        _ = poll(&.{self.file.handle}, .FD_WRITE, millis) orelse return error.Timeout;
        _ = try check(host.tcp_finish(self.file.handle));
    }
};

/// The index of a descriptor that is ready for the event; null if there is none in time.
fn poll(fds: []const wasi.fd_t, event: wasi.eventtype_t, millis: ?u32) ?usize {
    var subscriptions: [host.max_requests + 1]wasi.subscription_t = undefined;
    var events: [subscriptions.len]wasi.event_t = undefined;
    for (fds, 0..) |fd, i| subscriptions[i] = .{ .userdata = i, .u = .{ .tag = event, .u = .{ .fd_read = .{ .fd = fd } } } };
    const nanos = @as(u64, millis orelse 0) * std.time.ns_per_ms;
    const clock: wasi.subscription_clock_t = .{ .id = .MONOTONIC, .timeout = nanos, .precision = 0, .flags = 0 };
    subscriptions[fds.len] = .{ .userdata = 0, .u = .{ .tag = .CLOCK, .u = .{ .clock = clock } } };
    var ready: usize = 0;
    _ = wasi.poll_oneoff(&subscriptions[0], &events[0], fds.len + @intFromBool(millis != null), &ready);
    for (events[0..ready]) |happened| {
        if (happened.type != .CLOCK) return @intCast(happened.userdata);
    }
    return null;
}

/// Why the host last refused a call on a request, a `connect` or a `startTls`.
pub fn httpError(gpa: Allocator) Error![]u8 {
    return fetch(gpa, host.http_error, .{});
}

/// An empty slice may point outside memory, which would fail the run.
fn in(bytes: []const u8) host.In {
    return if (bytes.len == 0) null else bytes.ptr;
}

fn check(result: anytype) Error!@TypeOf(result) {
    return if (result >= 0) result else switch (result) {
        -1 => error.NotFound,
        -2 => error.Denied,
        -3 => error.Invalid,
        -4 => error.Limit,
        else => error.Io,
    };
}

fn time(result: i64) Error!?i64 {
    return if (try check(result) == 0) null else result;
}

/// Returns what a query writes, asking again for as long as that does not fit.
fn fetch(gpa: Allocator, comptime query: anytype, args: anytype) Error![]u8 {
    var buf = try gpa.alloc(u8, 512);
    errdefer gpa.free(buf);
    while (true) {
        const cap = buf.len;
        buf = try gpa.realloc(buf, @intCast(try check(@call(.auto, query, args ++ .{ buf.ptr, cap }))));
        if (buf.len <= cap) return buf;
    }
}
