import { listedModel } from "../../app/archive/list-prices.ts";
import { submit } from "../../app/commands/submit.ts";
import { explainNext } from "../../app/prompt/explain-next.ts";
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
import { type Explanation, explainPast } from "../../report/explain.ts";
import { recorderOf } from "../../report/past.ts";
import { billedModel } from "../../report/prices.ts";
import { cacheMissText, rebuildIn } from "../../report/rebuild-text.ts";
import { fittedBlocks, sizedRequests } from "../../report/sizes.ts";
import { counted, dateAndTime, dollars, grouped, oneLine } from "../../text/strings.ts";
import { type Arguments, numberFlag, textFlag } from "../arguments.ts";
import { promptIn, promptOptions } from "../print/prompt.ts";

/** The request that `weft context` is asked about. Only a past one has a `record`. */
export type Subject = {
  view: View;
  explanation: Explanation;
  /** The entries before it. They are read only when they are asked for. */
  branch(): Entry[];
  /** Its blocks and those of the request before, in the model's tokens. */
  blocks(): { before: RequestBlock[]; after: RequestBlock[] };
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
  const explanation = await explainNext(runtime);
  for (const source of notRun)
    explanation.parts.push({ layer: "input", source, tokens: 0, status: "deferred", reason: "not run for a report" });
  const branch = (): Entry[] => activeBranch(session.log);
  const blocks: Subject["blocks"] = () => {
    const entries = branch();
    const last = entries.findLastIndex(replyOf);
    const { scale } = explanation.budget;
    const after = requestBlocks(session.view).map((block) => ({
      ...block,
      part: { ...block.part, tokens: block.part.tokens * scale },
    }));
    for (const request of sizedRequests(entries))
      if (request.index === last) return { before: fittedBlocks(request), after };
    return { before: [], after };
  };
  return { view: session.view, explanation, notRun, branch, blocks };
}

export async function pastSubject({ runtime, options }: LiveSession, args: Arguments): Promise<Subject> {
  const branch = activeBranch(runtime.log);
  const of = branch.filter(replyOf).length;
  const wanted = textFlag(args, "request")?.toLowerCase() === "last" ? of : numberFlag(args, "request");
  let before: RequestBlock[] = [];
  for (const request of sizedRequests(branch)) {
    if (request.number + 1 === wanted) before = fittedBlocks(request);
    if (request.number !== wanted) continue;
    const { number, index, view, reply } = request;
    const { places, resources, profile } = runtime;
    const { model } = await selectModel(places, resources.settings, options, authorOf(reply));
    const { usage } = reply;
    const sent = dateAndTime(branch[index]?.timestamp ?? "");
    const { provider, id } = authorOf(reply);
    const name = modelName({ provider, id });
    const listed = name === modelName(model) ? model : await listedModel(places, provider, id);
    const bill =
      promptTokens(usage) > 0
        ? `Reported: ${grouped(promptTokens(usage))} tokens in, ${grouped(usage.cacheRead)} of them from the cache, and ${grouped(usage.output)} out, for ${listed?.planUsageUrl ? "a notional " : ""}${dollars(usage.cost.total)}.`
        : "No usage was reported, so the sizes are estimates.";
    const miss = cacheMiss(view.tally.cache, reply, billedModel(branch, name, listed));
    const lines = [`Request ${number} of ${of}, answered by ${name} at ${sent}.`, bill];
    return {
      view,
      explanation: explainPast(request, { ...setupFor(profile()), model }),
      branch: () => branch.slice(0, index),
      blocks: () => ({ before, after: fittedBlocks(request) }),
      record: { number, of, agent: recorderOf(reply), usage, lines: miss ? [...lines, cacheMissText(miss)] : lines },
    };
  }
  throw new UsageError(`There is no request ${textFlag(args, "request")}: this session made ${counted(of, "request")}`);
}

/** The rebuilds between the subject and the request before. */
export function rebuildsBefore({ branch }: Subject): string[] {
  const entries = branch();
  return entries.slice(entries.findLastIndex(replyOf) + 1).flatMap((entry) => rebuildIn(entry) ?? []);
}
