import * as z from "zod/mini";
import type { ThinkingLevel } from "../model/model.ts";
import type { Omission } from "../model/provider.ts";
import type { JsonSchema } from "../parse/json-schema.ts";
import { isRecord, UsageError } from "../parse/parse.ts";
import { FORMAT_VERSION } from "./entries.ts";
import type { Checkpoint, Decision, Fact, NoticeDetails, PromptPart, Rebuild, Stop } from "./facts.ts";

// These schemas only validate. A value that passes is used as stored, which keeps its key order and any fields that a
// later weft added. Each is built on first use, because a new session has nothing to read.

/** A string from a set that later versions may extend, so any string passes. */
function word<Word extends string>(): z.ZodMiniType<Word> {
  return z.custom<Word>((value) => typeof value === "string");
}

const text = z.string();
const number = z.number();
const texts = z.lazy(() => z.array(text));

const rebuild = z.lazy(() =>
  z.object({
    trigger: word<Rebuild["trigger"]>(),
    strategy: word<Rebuild["strategy"]>(),
    tokensBefore: number,
    tokensAfter: number,
    compactedToolResultCount: number,
    deltaItemCount: number,
    checkpointReused: z.boolean(),
    fallback: z.optional(text),
    cost: number,
    dropsReasoning: z.boolean(),
  }),
);

const prompt = z.lazy(() => {
  const tool = z.object({ name: text, description: text, parameters: z.custom<JsonSchema>(isRecord), source: text });
  const [layer, status] = [word<PromptPart["layer"]>(), word<PromptPart["status"]>()];
  const part = z.object({ layer, source: text, text, status, reason: text });
  return z.object({ tools: z.array(tool), parts: z.array(part) });
});

const decision = z.lazy(() =>
  z.object({ callId: text, verdict: word<Decision["verdict"]>(), by: word<Decision["by"]>(), reason: text }),
);

const output = z.lazy(() =>
  z.object({ schema: z.optional(z.custom<JsonSchema>(isRecord)), prefill: z.optional(text) }),
);

const concession = z.lazy(() =>
  z.object({ model: text, omitted: z.array(z.object({ kind: word<Omission["kind"]>(), name: text, reason: text })) }),
);

const usage = z.lazy(() => {
  const counts = { input: number, output: number, cacheRead: number, cacheWrite: number };
  return z.object({ ...counts, totalTokens: number, cost: z.object({ ...counts, total: number }) });
});

const pathState = z.lazy(() =>
  z.nullable(
    z.object({ kind: z.enum(["file", "link", "folder"]), mode: z.optional(number), content: z.optional(text) }),
  ),
);

const snapshot = z.lazy(() =>
  z.object({
    at: z.enum(["before", "after", "between"]),
    tree: z.optional(text),
    paths: z.optional(z.record(text, pathState)),
    witness: z.optional(text),
  }),
);

const FACTS: { [Kind in Fact["kind"]]: z.ZodMiniType<Omit<Extract<Fact, { kind: Kind }>, "kind">> } = {
  prompt: z.lazy(() => z.object({ prompt })),
  fold: z.lazy(() => z.object({ ids: texts, rebuild })),
  pin: z.lazy(() => z.object({ id: text, pinned: z.boolean() })),
  overflow: z.lazy(() => z.object({ model: text, declared: number, window: number })),
  "images-refused": z.lazy(() => z.object({ message: text })),
  concession: z.lazy(() => z.object({ concession })),
  output: z.lazy(() => z.object({ output })),
  "read-only": z.lazy(() => z.object({ readOnly: z.boolean() })),
  "plan-mode": z.lazy(() => z.object({ planning: z.boolean() })),
  template: z.lazy(() => z.object({ source: text, typed: text })),
  subagent: z.lazy(() => z.object({ id: text, agent: text, task: text })),
  decision: z.lazy(() => z.object({ decision })),
  "process-end": z.lazy(() => z.object({ text, failed: z.boolean() })),
  move: z.lazy(() => z.object({ usage: z.optional(usage) })),
  snapshot: z.lazy(() => z.object({ snapshot })),
  restore: z.lazy(() => z.object({ changes: z.array(z.object({ path: text, before: pathState, after: pathState })) })),
  undone: z.lazy(() => z.object({ restore: text, stays: texts })),
  stop: z.lazy(() => z.object({ stop: z.custom<Stop>((stop) => isRecord(stop) && typeof stop.reason === "string") })),
};

const checkpoint: z.ZodMiniType<Checkpoint> = z.lazy(() => {
  const numbers = z.record(text, number);
  const names = z.optional(texts);
  return z.object({
    version: number,
    rebuild,
    sections: text,
    words: z.array(z.object({ id: text, text })),
    wordsOmitted: number,
    answers: z.optional(z.array(z.object({ id: text, subject: text, keywords: text }))),
    skills: texts,
    carried: z.array(z.object({ id: text, label: text, path: z.optional(text) })),
    folded: texts,
    needs: texts,
    tally: z.object({
      usage,
      replies: number,
      prompts: number,
      name: z.optional(text),
      model: z.optional(z.object({ provider: text, id: text })),
      thinking: z.optional(word<ThinkingLevel>()),
      planning: z.optional(z.boolean()),
      cache: z.optional(
        z.object({
          tokens: number,
          at: number,
          model: text,
          reported: z.boolean(),
          seconds: z.optional(number),
          refreshed: z.optional(z.object({ at: number, times: number, cost: number })),
          change: z.optional(text),
        }),
      ),
      pauses: z.optional(z.array(z.object({ seconds: number, tokens: number, written: number }))),
      scales: numbers,
      windows: numbers,
      ledger: z.object({
        files: z.array(z.object({ path: text, changed: z.boolean(), hash: z.optional(text), names, imports: names })),
        listed: texts,
        commands: z.array(z.object({ id: text, command: text, exitCode: z.nullable(number) })),
        failures: z.array(z.object({ id: text, call: text, error: text })),
      }),
      notes: text,
      pins: texts,
      summaryFailures: number,
      rebuildsInRow: number,
      active: texts,
      answered: z.optional(texts),
      rulesSent: z.optional(texts),
      sentBack: z.optional(numbers),
      output: z.optional(output),
      readOnly: z.optional(z.boolean()),
      concession: z.optional(concession),
      repeats: z.object({ seen: texts, tool: text, same: number, stale: number }),
    }),
  });
});

export function isFact(data: unknown): data is Fact & { version: typeof FORMAT_VERSION } {
  if (!isCurrent(data)) return false;
  const schema = Object.entries(FACTS).find(([kind]) => kind === data.kind)?.[1];
  return schema?.safeParse(data).success === true;
}

export function isNoticeDetails(details: unknown): details is NoticeDetails {
  return isCurrent(details) && typeof details.kind === "string" && typeof details.source === "string";
}

/** pi's extensions put `details` on compactions too, and theirs may have a `version` of their own. */
export function isCheckpoint(details: unknown): details is Checkpoint {
  return isRecord(details) && "tally" in details && isCurrent(details) && checkpoint.safeParse(details).success;
}

function isCurrent(data: unknown): data is Record<string, unknown> {
  if (!isRecord(data) || typeof data.version !== "number") return false;
  if (data.version > FORMAT_VERSION) {
    throw new UsageError(
      `This session was saved by a newer weft (format ${data.version}; this one reads up to ${FORMAT_VERSION}). Update weft to open it.`,
    );
  }
  return data.version === FORMAT_VERSION;
}
