import { on } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { everySession, type SessionSearch } from "../../app/archive/every-session.ts";
import { packageRoot } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { Warn } from "../../log/tree.ts";
import type { Dollars } from "../../model/usage.ts";
import { groupBy } from "../../text/group-by.ts";
import { totalOf } from "./causes.ts";
import {
  fileSurveyor,
  type SurveyDepth,
  type SurveyedFile,
  type SurveyedSession,
  type SurveyJob,
} from "./survey-file.ts";

type Listeners = {
  /** Is told of each file or line that cannot be read. The rest go on. */
  warn: Warn;
  /** Is told how many bytes have been dealt with. */
  progress?(done: number, total: number): void;
};

/** With fewer bytes than this, a second thread would hardly earn its start. */
const LEAST_SHARED_BYTES = 16_000_000;

/** Goes through each session on this machine, in order. Each of at most two threads holds one session at a time. */
export async function* survey(
  places: Places,
  { warn, progress, ...search }: SessionSearch & Listeners,
  depth: SurveyDepth,
): AsyncGenerator<SurveyedSession, undefined> {
  const files = everySession(places, search, warn);
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const job = { places: { ...places, env: { ...places.env } }, search, depth };
  const surveyFile = fileSurveyor(job);
  const given = total < LEAST_SHARED_BYTES ? new Set<string>() : halfOf(files);
  const worker = given.size > 0 ? startWorker(job, given) : undefined;
  const seen = new Set<string>();
  let done = 0;
  try {
    for (const each of files) {
      progress?.(done, total);
      const early = given.has(each.file) ? await worker?.next() : undefined;
      // The worker does not know what came before, so a file that repeats a request is surveyed again here.
      const { session, keys, warnings } = early?.keys.every((key) => !seen.has(key))
        ? early
        : await surveyFile(each.file, seen);
      for (const key of keys) seen.add(key);
      for (const problem of warnings) warn(problem);
      done += each.bytes;
      if (session) yield session;
    }
  } finally {
    await worker?.stop();
  }
  progress?.(total, total);
}

/** About half of the bytes, spread evenly through the list. */
function halfOf(files: readonly { file: string; bytes: number }[]): Set<string> {
  const half = new Set<string>();
  let lead = 0;
  for (const { file, bytes } of files) {
    if (lead > 0) half.add(file);
    lead += half.has(file) ? -bytes : bytes;
  }
  return half;
}

/** `next` gives the result for each of `files` in turn. */
function startWorker(job: SurveyJob, files: Set<string>): { next(): Promise<SurveyedFile>; stop(): Promise<unknown> } {
  const worker = new Worker(join(packageRoot(), "dist", "survey-worker.js"), {
    workerData: { job, files },
    execArgv: [],
  });
  const messages = on(worker, "message");
  return { next: async () => (await messages.next()).value[0], stop: () => worker.terminate() };
}

/** The sessions by some key, the dearest group first. */
export function groupedByCost(
  sessions: readonly SurveyedSession[],
  keyOf: (session: SurveyedSession) => string,
): [string, SurveyedSession[]][] {
  return [...groupBy(sessions, keyOf)].sort(([, a], [, b]) => sumOf(b).cost - sumOf(a).cost);
}

/** `expired` is the part of `cost` that went on sending again what an expired cache had held. */
export function sumOf(sessions: readonly SurveyedSession[]): { cost: Dollars; expired: Dollars; saved: Dollars } {
  const sum = { cost: 0, expired: 0, saved: 0 };
  for (const { costs, saved } of sessions) {
    sum.cost += totalOf(costs);
    sum.expired += costs.expired;
    sum.saved += saved;
  }
  return sum;
}
