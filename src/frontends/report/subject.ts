import { submit } from "../../app/commands/submit.ts";
import { preview } from "../../app/prompt/preview.ts";
import { selectModel } from "../../app/session/model-choice.ts";
import { setupFor } from "../../app/session/profile.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { View } from "../../context/view.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import { activeBranch } from "../../log/store.ts";
import { authorOf } from "../../model/messages.ts";
import { modelName } from "../../model/model.ts";
import { promptTokens, type Usage } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { cacheMiss } from "../../report/cache-miss.ts";
import { type RequestBlock, requestBlocks } from "../../report/difference.ts";
import { type Explanation, explain } from "../../report/explain.ts";
import { calibration, explainPast, pastRequests, recorderOf } from "../../report/past.ts";
import { cacheMissText, rebuildIn } from "../../report/rebuild-text.ts";
import { counted, dollars, grouped, oneLine } from "../../text/strings.ts";
import { type Arguments, numberFlag, textFlag } from "../arguments.ts";
import { promptIn, promptOptions } from "../print/prompt.ts";

/** The request that `weft context` is asked about. Only a past one has a `record`. */
export type Subject = {
  view: View;
  explanation: Explanation;
  /** The entries before it. They are read only when they are asked for. */
  branch(): Entry[];
  /** The commands and hooks that sending it would run first. */
  notRun?: string[];
  record?: { number: number; of: number; agent: string; usage: Usage; lines: string[] };
};

/** The next request. What it would append to the session stays in memory. */
export async function nextSubject(session: LiveSession, args: Arguments): Promise<Subject> {
  const { runtime } = session;
  const options = await promptOptions(args);
  const { words, ...extras } = promptIn(args, runtime.places.workspace);
  const { send } = await submit(session, words, { commands: !options.untrusted && "prompts", ...extras });
  const notRun = await preview(runtime, { ...options, input: [], ...send });
  if (!send) notRun.push(`the command ${oneLine(words, 60)}`);
  const explanation = explain(session.view, setupFor(runtime.profile()));
  for (const source of notRun)
    explanation.parts.push({ layer: "input", source, tokens: 0, status: "deferred", reason: "not run for a report" });
  return { view: session.view, explanation, notRun, branch: () => activeBranch(session.log) };
}

export async function pastSubject({ runtime, options }: LiveSession, args: Arguments): Promise<Subject> {
  const branch = activeBranch(runtime.log);
  const of = branch.filter(replyOf).length;
  const wanted = textFlag(args, "request")?.toLowerCase() === "last" ? of : numberFlag(args, "request");
  for (const request of pastRequests(branch)) {
    if (request.number !== wanted) continue;
    const { number, index, view, reply } = request;
    const { places, resources, profile } = runtime;
    const { model } = await selectModel(places, resources.settings, options, authorOf(reply));
    const { usage } = reply;
    const sent = `${branch[index]?.timestamp.slice(0, 19).replace("T", " ")} UTC`;
    const bill =
      promptTokens(usage) > 0
        ? `Reported: ${grouped(promptTokens(usage))} tokens in, ${grouped(usage.cacheRead)} of them from the cache, and ${grouped(usage.output)} out, for ${dollars(usage.cost.total)}.`
        : "No usage was reported, so the sizes are estimates.";
    const miss = cacheMiss(view.tally.cache, reply, model);
    const lines = [`Request ${number} of ${of}, answered by ${modelName(authorOf(reply))} at ${sent}.`, bill];
    return {
      view,
      explanation: explainPast(request, calibration(branch), { ...setupFor(profile()), model }),
      branch: () => branch.slice(0, index),
      record: { number, of, agent: recorderOf(reply), usage, lines: miss ? [...lines, cacheMissText(miss)] : lines },
    };
  }
  throw new UsageError(`There is no request ${textFlag(args, "request")}: this session made ${counted(of, "request")}`);
}

/** The request before the subject, and the rebuilds between the two. */
export function previousRequest({ branch }: Subject): { blocks: RequestBlock[]; rebuilds: string[] } {
  const entries = branch();
  const last = entries.findLastIndex(replyOf);
  const rebuilds = entries.slice(last + 1).flatMap((entry) => rebuildIn(entry) ?? []);
  for (const { index, view } of pastRequests(entries))
    if (index === last) return { blocks: requestBlocks(view), rebuilds };
  return { blocks: [], rebuilds };
}
