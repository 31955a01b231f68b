// Asks wasched about a schedule. TypeScript runs as it is, with no build.

import { due, nextTime } from "wasched";

const weekend: Date | null = nextTime("0 17 * * FRI", due);
const hours = (Number(weekend) - Number(due)) / 3_600_000;
console.log(`TypeScript: the next weekend begins in ${hours.toFixed(1)} hours`);
