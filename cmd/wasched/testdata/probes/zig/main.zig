//! Calls every function of the SDK.

const std = @import("std");
const wasched = @import("wasched.zig");
const gpa = std.heap.page_allocator;

fn say(comptime format: []const u8, args: anytype) !void {
    try std.fs.File.stdout().writeAll(try std.fmt.allocPrint(gpa, format ++ "\n", args));
}

fn has(text: []const u8, part: []const u8) bool {
    return std.mem.indexOf(u8, text, part) != null;
}

fn failure(result: anytype) ?wasched.Error {
    return if (result) |_| null else |err| err;
}

pub fn main() !void {
    const env = try std.process.getEnvMap(gpa);
    wasched.log(.warn, "{d}°", .{21});
    try say("next {d}", .{(try wasched.nextTime("@daily", 1)).?});
    try say("invalid {}", .{failure(wasched.nextTime("61 * * * *", 1)).? == error.Invalid});
    try say("wake {}", .{try wasched.wake("in 1h") != null});
    try say("job {}", .{has(try wasched.jobInfo(gpa, ""), "\"probe\"")});
    try say("hidden {}", .{failure(wasched.jobInfo(gpa, "other")).? == error.Denied});
    try say("jobs {s}", .{try wasched.listJobs(gpa)});

    try wasched.set("empty", try gpa.alloc(u8, 0));
    try wasched.set("big", "x" ** 5000);
    try say("values {d} {d}", .{ (try wasched.get(gpa, "empty")).?.len, (try wasched.get(gpa, "big")).?.len });
    try say("keys {s}", .{try wasched.keys(gpa)});
    try say("deleted {} {}", .{ try wasched.delete("big"), !try wasched.delete("big") });
    try say("missing {}", .{try wasched.get(gpa, "big") == null});

    const request = try wasched.Request.open("POST", env.get("ECHO").?, "X-Token: sesame");
    try request.write("ping-");
    try request.write("pong");
    try say("status {d}", .{try request.send()});
    try say("header {}", .{has(try request.headers(gpa), "X-Seen: POST sesame")});
    const body = try request.readAll(gpa);
    try say("body {d} {s}", .{ body.len, body[0..9] });
    request.close();

    const refusal = failure(wasched.Request.open("GET", env.get("FORBIDDEN").?, "")).?;
    try say("denied {} {}", .{ refusal == error.Denied, has(try wasched.httpError(gpa), "127.0.0.1") });
    const slow = try wasched.Request.open("GET", env.get("SILENT").?, "");
    try slow.timeout(20);
    try say("timeout {}", .{failure(slow.send()) != null});
}
