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

/** With fewer bytes than this, two workers would hardly earn their start. */
const LEAST_SHARED_BYTES = 16_000_000;
/** Left to itself, Node 24 lets each thread's space for new objects grow to about 200 MB. Only a worker's can be set. */
const YOUNG_MEGABYTES = 24;

/** Goes through each session on this machine, in order. Each thread holds one session at a time. */
export async function* survey(
  places: Places,
  { warn, progress, ...search }: SessionSearch & Listeners,
  depth: SurveyDepth,
): AsyncGenerator<SurveyedSession, undefined> {
  const files = everySession(places, search, warn);
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const job = { places: { ...places, env: { ...places.env } }, search, depth };
  const surveyFile = fileSurveyor(job);
  const workers = total < LEAST_SHARED_BYTES ? [] : halvesOf(files).map((half) => startWorker(job, half));
  const seen = new Set<string>();
  let done = 0;
  try {
    for (const each of files) {
      progress?.(done, total);
      const early = await workers.find((worker) => worker.files.has(each.file))?.next();
      // A worker does not know what came before, so a file that repeats a request is surveyed again here.
      const { session, keys, warnings } = early?.keys.every((key) => !seen.has(key))
        ? early
        : await surveyFile(each.file, seen);
      for (const key of keys) seen.add(key);
      for (const problem of warnings) warn(problem);
      done += each.bytes;
      if (session) yield session;
    }
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
  }
  progress?.(total, total);
}

/** Each has about half of the bytes, spread evenly through the list. */
function halvesOf(files: readonly { file: string; bytes: number }[]): Set<string>[] {
  const [first, second] = [new Set<string>(), new Set<string>()];
  let lead = 0;
  for (const { file, bytes } of files) {
    (lead > 0 ? second : first).add(file);
    lead += lead > 0 ? -bytes : bytes;
  }
  return [first, second];
}

/** `next` gives the result for each of `files` in turn. */
type SurveyWorker = { files: Set<string>; next(): Promise<SurveyedFile>; stop(): Promise<unknown> };

function startWorker(job: SurveyJob, files: Set<string>): SurveyWorker {
  const worker = new Worker(join(packageRoot(), "dist", "survey-worker.js"), {
    workerData: { job, files },
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MEGABYTES },
    execArgv: [],
  });
  const messages = on(worker, "message");
  return { files, next: async () => (await messages.next()).value[0], stop: () => worker.terminate() };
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
