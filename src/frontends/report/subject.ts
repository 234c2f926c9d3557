import { currentPrompt } from "../../app/prompt/layers.ts";
import { syncPrompt } from "../../app/prompt/sync.ts";
import { selectModel } from "../../app/session/model-choice.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { View } from "../../context/view.ts";
import type { Entry } from "../../log/entries.ts";
import { promptTokens, type Usage } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { cacheMiss } from "../../report/cache-miss.ts";
import { blocksOf, type RequestBlock } from "../../report/difference.ts";
import { type Explanation, explain } from "../../report/explain.ts";
import { calibration, explainPast, pastRequests, replyOf } from "../../report/past.ts";
import { cacheMissText, rebuildIn } from "../../report/rebuild-text.ts";
import { counted, dollars, grouped } from "../../text/strings.ts";
import { type Arguments, numberFlag, textFlag } from "../arguments.ts";

/** The request that `weft context` is asked about. Only a past one has a `record`. */
export type Subject = {
  view: View;
  explanation: Explanation;
  /** The entries before it. They are read only when they are asked for. */
  branch(): Entry[];
  record?: { number: number; of: number; usage: Usage; lines: string[] };
};

function wholeBranch({ log }: LiveSession): Entry[] {
  return [...log.history()].reverse();
}

/** Whatever the next request would add to the session stays in memory. */
export async function nextSubject(session: LiveSession, args: Arguments): Promise<Subject> {
  await session.sync();
  const schemaFile = textFlag(args, "schema");
  if (schemaFile) {
    const { compileOutput, readSchemaFile } = await import("../../app/prompt/structured.ts");
    syncPrompt(session, currentPrompt(session, compileOutput(await readSchemaFile(schemaFile)).instruction));
  }
  for (const draft of session.drafts(args.words.join(" "), args.flags.has("untrusted-input")))
    session.journal.append(draft);
  return { view: session.view, explanation: explain(session.view, session.setup), branch: () => wholeBranch(session) };
}

export async function pastSubject(session: LiveSession, args: Arguments): Promise<Subject> {
  const branch = wholeBranch(session);
  const of = branch.filter(replyOf).length;
  const wanted = textFlag(args, "request")?.toLowerCase() === "last" ? of : numberFlag(args, "request");
  for (const request of pastRequests(branch)) {
    if (request.number !== wanted) continue;
    const { number, index, view, reply } = request;
    const { places, resources, options, setup } = session;
    const { model } = await selectModel(places, resources.settings, options, {
      provider: reply.provider,
      id: reply.model,
    });
    const { usage } = reply;
    const sent = `${branch[index]?.timestamp.slice(0, 19).replace("T", " ")} UTC`;
    const bill =
      promptTokens(usage) > 0
        ? `Reported: ${grouped(promptTokens(usage))} tokens in, ${grouped(usage.cacheRead)} of them from the cache, and ${grouped(usage.output)} out, for ${dollars(usage.cost.total)}.`
        : "No usage was reported, so the sizes are estimates.";
    const miss = cacheMiss(view, reply, model);
    const lines = [`Request ${number} of ${of}, answered by ${reply.provider}/${reply.model} at ${sent}.`, bill];
    return {
      view,
      explanation: explainPast(request, calibration(branch), { ...setup, model }),
      branch: () => branch.slice(0, index),
      record: { number, of, usage, lines: miss ? [...lines, cacheMissText(miss)] : lines },
    };
  }
  throw new UsageError(`There is no request ${textFlag(args, "request")}: this session made ${counted(of, "request")}`);
}

/** The request before the subject, and the rebuilds between the two. */
export function precedent({ branch }: Subject): { blocks: RequestBlock[]; rebuilds: string[] } {
  const entries = branch();
  const last = entries.findLastIndex(replyOf);
  const rebuilds = entries.slice(last + 1).flatMap((entry) => rebuildIn(entry) ?? []);
  for (const { index, view } of pastRequests(entries)) if (index === last) return { blocks: blocksOf(view), rebuilds };
  return { blocks: [], rebuilds };
}
