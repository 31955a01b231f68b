// Calls every function of the SDK.

import * as wasched from "./wasched";
import { Failure, Request } from "./wasched";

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
