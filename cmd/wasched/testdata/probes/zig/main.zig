//! Calls every function of the SDK, and uses files as any program does.

const std = @import("std");
const wasched = @import("wasched.zig");
const gpa = std.heap.page_allocator;
var env: std.process.EnvMap = undefined;

fn say(comptime format: []const u8, args: anytype) !void {
    try std.fs.File.stdout().writeAll(try std.fmt.allocPrint(gpa, format ++ "\n", args));
}

fn has(text: []const u8, part: []const u8) bool {
    return std.mem.indexOf(u8, text, part) != null;
}

fn failure(result: anytype) ?anyerror {
    return if (result) |_| null else |err| err;
}

pub fn main() !void {
    env = try std.process.getEnvMap(gpa);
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
    try wasched.setOutput("left\n");
    const nobody = wasched.input(gpa, "nobody") == error.FileNotFound;
    try say("input {} {} {} true", .{ (try wasched.input(gpa, "")).len, (try wasched.input(gpa, "first")).len, nobody });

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

    try overlap();
    try sockets();
    try files();
}

fn overlap() !void {
    var pending: std.ArrayList(wasched.Request) = .empty;
    for ("-abc", 0..) |letter, i| {
        const request = try wasched.Request.open("POST", env.get(if (i == 0) "SILENT" else "TOGETHER").?, "");
        try request.write(&.{letter});
        try request.start();
        try pending.append(gpa, request);
    }
    var answers: [3]u8 = undefined;
    for (&answers, 0..) |*answer, i| {
        const request = pending.orderedRemove(if (i == 0) 3 else (try wasched.waitAny(pending.items, null)).?);
        defer request.close();
        if (try request.send() == 200) answer.* = (try request.readAll(gpa))[0];
    }
    std.mem.sort(u8, &answers, {}, std.sort.asc(u8));
    try say("together {s}", .{answers});
    try say("unanswered {}", .{try wasched.waitAny(pending.items, 20) == null});

    const followed = try wasched.Request.open("GET", env.get("MOVED").?, "");
    const stayed = try wasched.Request.open("GET", env.get("MOVED").?, "");
    try stayed.noRedirect();
    try say("redirect {d} {d}", .{ try followed.send(), try stayed.send() });
}

fn dial(host: []const u8, port: []const u8) !wasched.Socket {
    return wasched.Socket.connect(host, try std.fmt.parseInt(u16, env.get(port).?, 10), null);
}

/// Sends all that it has to say, and returns the answer.
fn ask(socket: wasched.Socket, text: []const u8) ![]u8 {
    defer socket.close();
    var buffer: [64]u8 = undefined;
    var writer = socket.writer(&buffer);
    try writer.interface.print("{s}", .{text});
    try writer.interface.flush();
    socket.closeWrite();
    try socket.waitReadable(null);
    var reader = socket.reader(&buffer);
    return reader.interface.allocRemaining(gpa, .unlimited);
}

fn askForTls(host: []const u8, answer: []u8) !wasched.Socket {
    const socket = try dial(host, "TLS_PORT");
    try socket.file.writeAll("TLS?");
    _ = try socket.file.readAll(answer);
    return socket;
}

fn sockets() !void {
    try say("echo {s}", .{try ask(try dial("localhost", "ECHO_PORT"), "ping")});
    try say("counted {s}", .{try ask(try dial("localhost", "COUNT_PORT"), try gpa.alloc(u8, 1 << 20))});
    var answer: [3]u8 = undefined;
    const secure = try askForTls("localhost", &answer);
    try secure.startTls(null);
    try say("tls {s} {s}", .{ answer, try ask(secure, "secret") });
    var refusal = failure((try askForTls("127.0.0.1", &answer)).startTls(null)).?;
    try say("misnamed {} {}", .{ refusal == error.Io, has(try wasched.httpError(gpa), "certificate") });
    refusal = failure(dial("127.0.0.1", "HTTP_PORT")).?;
    try say("no socket {} {}", .{ refusal == error.Denied, has(try wasched.httpError(gpa), "tcp://") });

    const silent = try dial("localhost", "COUNT_PORT");
    try say("silent {} {}", .{ failure(silent.waitReadable(20)).? == error.Timeout, failure(silent.startTls(20)).? == error.Timeout });
}

fn files() !void {
    const cwd = std.fs.cwd();
    try say("relative {s}", .{try cwd.readFileAlloc(gpa, "in/note.txt", 100)});
    try say("absolute {s}", .{try (try std.fs.openFileAbsolute("/in/note.txt", .{})).readToEndAlloc(gpa, 100)});
    try (try std.fs.openDirAbsolute("/tmp", .{})).writeFile(.{ .sub_path = "scratch", .data = "kept" });
    try say("temporary {s}", .{try cwd.readFileAlloc(gpa, "/tmp/scratch", 100)});
    try say("not found {}", .{failure(cwd.openFile("/etc/passwd", .{})).? == error.FileNotFound});
}
