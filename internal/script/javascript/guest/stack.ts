// Stack traces as V8 writes them, with the script's own files and lines.

import { ask } from "./host.ts";

interface CallSite {
  getFileName(): string | null;
  getFunctionName(): string | null;
  getLineNumber(): number;
  getColumnNumber(): number;
}

const shown = 10;

function prepareStackTrace(error: Error, sites: CallSite[]): string {
  const frames: string[] = [];
  for (let i = 0; i < sites.length && frames.length < shown; i++) {
    const site = sites[i];
    const place = site.getFileName() === "<script>" && ask("locate", site.getLineNumber(), site.getColumnNumber());
    const name = place && site.getFunctionName();
    if (place) frames.push(name && name !== "<anonymous>" ? `\n    at ${name} (${place})` : `\n    at ${place}`);
  }
  return Error.prototype.toString.call(error) + frames.join("");
}

/** Comes last in making the image, since the host cannot be called before. */
export function installStackTraces(): void {
  Object.assign(Error, { prepareStackTrace, stackTraceLimit: 2 * shown }); // some frames are the bridge's
}

/** Gives an error that arose in the event loop the frames of the call that led to it. */
export function blame(error: Error, origin: Error): Error {
  error.stack = `${error}${origin.stack?.replace(/^.*/, "")}`;
  return error;
}
