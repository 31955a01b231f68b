//! Gives a plugin written in Zig 0.15 its log, state, HTTP and the schedules.
//!
//! Times are Unix milliseconds. The caller owns whatever comes from its allocator.

const std = @import("std");
const Allocator = std.mem.Allocator;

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
    extern "wasched" fn http_write(handle: i32, data: In, len: usize) i32;
    extern "wasched" fn http_send(handle: i32) i32;
    extern "wasched" fn http_headers(handle: i32, buf: [*]u8, cap: usize) i32;
    extern "wasched" fn http_read(handle: i32, buf: [*]u8, cap: usize) i32;
    extern "wasched" fn http_close(handle: i32) i32;
    extern "wasched" fn http_error(buf: [*]u8, cap: usize) i32;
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

    /// Adds to the request's body.
    pub fn write(self: Request, data: []const u8) Error!void {
        _ = try check(host.http_write(self.handle, in(data), data.len));
    }

    /// Waits for the response, and returns its status.
    pub fn send(self: Request) Error!u16 {
        return @intCast(try check(host.http_send(self.handle)));
    }

    /// The response's headers, as "Name: value" lines.
    pub fn headers(self: Request, gpa: Allocator) Error![]u8 {
        return fetch(gpa, host.http_headers, .{self.handle});
    }

    /// Reads from the response's body, and returns how much: 0 at its end.
    pub fn read(self: Request, buf: []u8) Error!usize {
        return if (buf.len == 0) 0 else @intCast(try check(host.http_read(self.handle, buf.ptr, buf.len)));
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
};

/// Why the last HTTP call failed.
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
