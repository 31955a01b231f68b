import { attempt, due, job, jobInfo, listJobs, log, nextTime, run, state, wake } from "wasched";

const show = (moment: Date | null) => moment?.toISOString().slice(0, 19) ?? "never";

function fails(words: string, work: () => unknown): void {
  try {
    work();
  } catch {
    console.log(words);
  }
}

console.log(job, run, attempt, show(due));
state.set("list", state.get("none") ?? ["a"]);
console.log(JSON.stringify(state.get("cursor")), JSON.stringify(state.keys()));
state.set("cursor", { seen: [1, 2] });
state.delete("old");
fails("not JSON", () => state.get("raw"));
fails("too large", () => state.set("big", "x".repeat(2 ** 20)));
console.log(show(wake("in 90s")), show(nextTime("0 9 * * *", due)), show(nextTime("2020-01-01 00:00")));
fails("bad schedule", () => wake("whenever"));
const info = jobInfo();
console.log(info.schedule, show(info.next), info.lastStatus, JSON.stringify(listJobs()));
fails("not seen", () => jobInfo("other"));
log("21°", "warn");
