// What a script can import from "wasched". This file is for editors: wasched has the module built in.

declare module "wasched" {
  /** The job's name. */
  export const job: string;
  /** The run's id; 0 under `wasched exec`. */
  export const run: number;
  /** The attempt, from 1. */
  export const attempt: number;
  /** The slot that this run is for. */
  export const due: Date;

  /** The job's keys, with any values that JSON can hold. Changes are kept only if the run ends ok. */
  export const state: {
    /** Returns a copy of the value: to change it, set it again. */
    get<T = unknown>(key: string): T | undefined;
    set(key: string, value: unknown): void;
    /** Reports whether there was such a key. */
    delete(key: string): boolean;
    keys(): string[];
  };

  export interface JobInfo {
    name: string;
    schedule: string;
    timezone: string;
    next: Date | null;
    /** Empty before the job's first record. */
    lastStatus: string;
  }

  /** Returns standard input as JSON or, by its name, the output of a job that this one follows. An empty one is null. */
  export function input<T = unknown>(parent?: string): T;
  /** Leaves a value as JSON, or bytes as they are, for the jobs that follow: up to 1 MiB, if the run ends ok. */
  export function output(value: unknown): void;
  /** Logs a message at a level, by default "info". */
  export function log(message: unknown, level?: "debug" | "info" | "warn" | "error"): void;
  /** Asks for one more run, as in "in 90s", should this one end ok. Returns its time, or null for never. */
  export function wake(when: string | Date): Date | null;
  /** Returns a schedule's first time after another, or after now, or null for never. */
  export function nextTime(schedule: string, after?: Date): Date | null;
  /** Describes this job, or one that it `sees`. */
  export function jobInfo(name?: string): JobInfo;
  /** Returns the names of the jobs that this one sees. */
  export function listJobs(): string[];
}
