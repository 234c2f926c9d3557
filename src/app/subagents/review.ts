import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { REVIEW } from "../../context/wording.ts";
import { noticeDraft } from "../../log/entries.ts";
import { closeInterruptedCalls } from "../../loop/invoke.ts";
import { textContent } from "../../model/messages.ts";
import { counted } from "../../text/strings.ts";
import type { InputBlock } from "../prompt/input.ts";
import { rebuildEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { runForCommand } from "./for-command.ts";
import { reviewSubject } from "./review-subject.ts";
import { REVIEWER } from "./subagent.ts";

/** The rest of the window is for the code that the reviewer reads. */
const DIFF_SHARE = 0.4;

/** Has a read-only subagent review some changes, and gives its report. The main model gets that too, as data. */
export async function review(runtime: Runtime, args: string, signal: AbortSignal): Promise<string> {
  const { journal, events } = runtime;
  const env = await rebuildEnvOf(runtime, signal);
  const { title, files, diff, focus, note } = await reviewSubject(runtime, args, signal);
  events.emit({ type: "notice", level: "info", text: `Reviewing ${title}: ${counted(files.length, "file")}.` });

  const room = env.provider.model.contextWindow * DIFF_SHARE;
  const whole = [REVIEW.changed, ...files, "", diff].join("\n");
  const text = estimateTokens(whole) > room ? `${headWithin(whole, room)}\n${REVIEW.cut}` : whole;
  if (text !== whole) events.warn("The diff is too long for the reviewer, which is told to read the other files.");
  const input: InputBlock[] = [
    { type: "text", text: [REVIEW.task(title, focus), note].filter(Boolean).join("\n") },
    { type: "attachment", source: "the diff", text },
  ];
  const report = await runForCommand(
    runtime,
    { input },
    { name: "Review", billedAs: "review", kind: REVIEWER, signal },
  );
  if (!report.answered) throw new Error(`The review of ${title} has no result. ${report.text}`);
  closeInterruptedCalls(env);
  journal.append(
    noticeDraft({ kind: "attachment", source: `a review of ${title}`, content: textContent(report.text) }),
  );
  return report.text;
}
