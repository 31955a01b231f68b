// Calls every function of the SDK, and uses files by the shim's bindings: the language has no others.

import { errno, fd_read, fd_write, oflags, path_open, rights } from "bindings/wasi_snapshot_preview1";
import * as wasched from "./wasched";
import { Failure, Request, Socket } from "./wasched";

wasched.log(wasched.Level.Warn, "21°");
console.log(`next ${wasched.nextTime("@daily", 1)}`);
console.log(`invalid ${wasched.nextTime("61 * * * *", 1) == Failure.Invalid}`);
console.log(`wake ${wasched.wake("in 1h") > 0}`);
console.log(`job ${wasched.jobInfo()!.includes('"probe"')}`);
console.log(`hidden ${wasched.jobInfo("other") === null && wasched.failure == Failure.Denied}`);
console.log(`jobs ${wasched.listJobs()!}`);

assert(wasched.set("empty", "") == 0 && wasched.set("big", "x".repeat(5000)) == 0);
console.log(`values ${wasched.get("empty")!.length} ${wasched.get("big")!.length}`);
console.log(`keys ${wasched.keys()!}`);
console.log(`deleted ${wasched.remove("big") == 0} ${wasched.remove("big") == Failure.NotFound}`);
console.log(`missing ${wasched.get("big") === null && wasched.failure == Failure.NotFound}`);
console.log(`input ${wasched.input()!.length} ${wasched.input("first")!.length} ${wasched.input("nobody") === null} ${wasched.setOutput("left\n") == 0}`);

const request = Request.open("POST", process.env.get("ECHO"), "X-Token: sesame")!;
assert(request.write("ping-") == 5 && request.write("pong") == 4);
console.log(`status ${request.send()}`);
console.log(`header ${request.headers()!.includes("X-Seen: POST sesame")}`);
const body = request.text()!;
console.log(`body ${body.length} ${body.slice(0, 9)}`);
request.close();

const denied = Request.open("GET", process.env.get("FORBIDDEN")) === null && wasched.failure == Failure.Denied;
console.log(`denied ${denied} ${wasched.httpError().includes("127.0.0.1")}`);
const slow = Request.open("GET", process.env.get("SILENT"))!;
console.log(`timeout ${slow.timeout(20) == 0 && slow.send() < 0}`);

overlap();
sockets();
files();

function overlap(): void {
  const pending: Request[] = [], answers: string[] = [];
  for (let i = 0; i < 4; i++) {
    const request = Request.open("POST", process.env.get(i == 0 ? "SILENT" : "TOGETHER"))!;
    assert(request.write("-abc".charAt(i)) == 1 && request.start() == 0);
    pending.push(request);
  }
  while (pending.length > 1) {
    const request = pending.splice(pending.length == 4 ? 3 : Request.waitAny(pending), 1)[0];
    assert(request.send() == 200);
    answers.push(request.text()!);
    request.close();
  }
  console.log(`together ${answers.sort().join("")}`);
  console.log(`unanswered ${Request.waitAny(pending, 20) == Failure.Timeout}`);

  const followed = Request.open("GET", process.env.get("MOVED"))!, stayed = Request.open("GET", process.env.get("MOVED"))!;
  assert(stayed.noRedirect() == 0);
  console.log(`redirect ${followed.send()} ${stayed.send()}`);
}

function dial(host: string, port: string): Socket | null {
  return Socket.connect(host, i32.parse(process.env.get(port)));
}

// Sends all that it has to say, and returns the answer.
function ask(socket: Socket, text: string): string {
  assert(socket.write(text) == text.length);
  socket.closeWrite();
  assert(socket.write("more") == Failure.IO);
  const answer = socket.text()!;
  socket.close();
  return answer;
}

function askForTLS(host: string, answer: ArrayBuffer): Socket {
  const socket = dial(host, "TLS_PORT")!;
  assert(socket.write("TLS?") == 4 && socket.read(answer) == 3);
  return socket;
}

function sockets(): void {
  console.log(`echo ${ask(dial("localhost", "ECHO_PORT")!, "ping")}`);
  console.log(`counted ${ask(dial("localhost", "COUNT_PORT")!, "x".repeat(1 << 20))}`);
  const answer = new ArrayBuffer(3), secure = askForTLS("localhost", answer);
  assert(secure.startTLS() == 0);
  console.log(`tls ${String.UTF8.decode(answer)} ${ask(secure, "secret")}`);
  const misnamed = askForTLS("127.0.0.1", answer).startTLS() == Failure.IO;
  console.log(`misnamed ${misnamed} ${wasched.httpError().includes("certificate")}`);
  const denied = dial("127.0.0.1", "HTTP_PORT") === null && wasched.failure == Failure.Denied;
  console.log(`no socket ${denied} ${wasched.httpError().includes("tcp://")}`);

  const silent = dial("localhost", "COUNT_PORT")!;
  silent.timeout = 20;
  console.log(`silent ${silent.read(answer) == Failure.Timeout} ${silent.startTLS() == Failure.Timeout}`);
}

// Opens a path from the first folder that it was given, and returns a descriptor, or an errno negated.
function open(path: string, flags: oflags = 0, wanted: rights = rights.FD_READ): i32 {
  const name = String.UTF8.encode(path), fd = memory.data(4);
  const error = path_open(3, 0, changetype<usize>(name), name.byteLength, flags, wanted, 0, 0, fd);
  return error ? -i32(error) : load<i32>(fd);
}

function vector(buffer: ArrayBuffer): usize {
  const at = memory.data(8);
  store<usize>(at, changetype<usize>(buffer));
  store<usize>(at, buffer.byteLength, 4);
  return at;
}

function readFile(path: string): string {
  const text = new ArrayBuffer(100), count = memory.data(4);
  assert(fd_read(open(path), vector(text), 1, count) == errno.SUCCESS);
  return String.UTF8.decode(text.slice(0, load<i32>(count)));
}

function files(): void {
  console.log(`relative ${readFile("in/note.txt")}`);
  console.log(`absolute ${readFile("/in/note.txt")}`);
  const scratch = open("/tmp/scratch", oflags.CREAT, rights.FD_WRITE), text = String.UTF8.encode("kept");
  assert(fd_write(scratch, vector(text), 1, memory.data(4)) == errno.SUCCESS);
  console.log(`temporary ${readFile("/tmp/scratch")}`);
  console.log(`not found ${open("/etc/passwd") == -i32(errno.NOENT)}`);
}
