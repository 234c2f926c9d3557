import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { lock } from "../../host/sessions/lock.ts";
import { shortHash } from "../../log/ids.ts";
import type { Dollars } from "../../model/usage.ts";
import { fromJson } from "../../parse/fields.ts";
import { isRecord, UsageError } from "../../parse/parse.ts";
import { RUN_VERSION, type Trial, trialSchema } from "../results/results.ts";
import { BUILT_IN_SUITE, type Suite } from "../suite/suite.ts";

/** A run's journal. Each trial is appended as it ends, so a killed run loses only the trials in progress. */
export type RunFolder = {
  /** The trials that earlier runs in this folder finished. `spent` includes their unfinished ones too. */
  trials: Trial[];
  spent: Dollars;
  record(line: Line): void;
  close(): void;
};

const line = z.object({ trial: z.optional(trialSchema), spent: z.optional(z.number()) });
type Line = z.infer<typeof line>;

export const JOURNAL = "trials.jsonl";

export function openRunFolder(folder: string): RunFolder {
  const file = join(folder, JOURNAL);
  if (statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`${folder} is not a folder. Name one for the run`);
  mkdirSync(folder, { recursive: true });
  const close = lock(file);
  if (!close)
    throw new UsageError(`Another weft is running in ${folder}. Wait for it, or name another folder with --out`);
  try {
    const text = existsSync(file) ? readFileSync(file, "utf8") : "";
    const lines = text.split("\n").flatMap((json) => parseLine(json, file) ?? []);
    if (text && !text.endsWith("\n")) appendFileSync(file, "\n");
    return {
      trials: lines.flatMap(({ trial }) => trial ?? []),
      spent: lines.reduce((sum, { spent = 0 }) => sum + spent, 0),
      record: (added) => appendFileSync(file, `${JSON.stringify({ version: RUN_VERSION, ...added })}\n`),
      close,
    };
  } catch (error) {
    close();
    throw error;
  }
}

/** A line that was cut short is ignored, so its trial is run again. */
function parseLine(json: string, file: string): Line | undefined {
  const value = fromJson(json);
  if (isRecord(value) && Number(value.version) > RUN_VERSION)
    throw new UsageError(`${file}: a later weft wrote it. Upgrade weft`);
  return line.safeParse(value).data;
}

/** The folder for a run if the user names none: a new one, or with `newest` the latest that exists. */
export function defaultRunFolder(weftHome: string, { name, tasks: [first] }: Suite, newest: boolean): string {
  // Many projects have a suite of the same name.
  const place = name === BUILT_IN_SUITE ? "" : `-${shortHash(dirname(first?.file ?? ""))}`;
  const runs = join(weftHome, "evals", name + place);
  // Older runs were saved without the hash in the folder's name, and can still be continued.
  const last = newest ? (lastRunIn(runs) ?? lastRunIn(join(weftHome, "evals", name))) : undefined;
  return last ?? join(runs, new Date().toISOString().replace(/[:.]/g, "-"));
}

function lastRunIn(folder: string): string | undefined {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^\d/.test(name)) : [];
  const last = names.sort().at(-1);
  return last && join(folder, last);
}
