import { FORMAT_VERSION, type Notice } from "../../log/entries.ts";
import type { Checkpoint, ProcessSnapshot } from "../../log/facts.ts";
import { textContent } from "../../model/messages.ts";
import { oneLine } from "../../text/strings.ts";
import { fence } from "../fence.ts";
import { skillOf, startsTurn } from "../items.ts";
import { answersIn, answersText } from "../recall/past-answers.ts";
import { copyTally } from "../tally.ts";
import { estimateTokens, headWithin } from "../tokens/estimate.ts";
import type { View } from "../view.ts";
import { CHECKPOINT, PLACEHOLDER } from "../wording.ts";
import { type Cut, keptTokens } from "./cut.ts";
import { ledgerText, processLine, shortPath } from "./ledger.ts";
import type { Sizes } from "./policy.ts";
import { type RecentFile, recentFilesText } from "./recent-files.ts";
import { parseSections, sectionsText } from "./sections.ts";
import { fitWords, wordsOf, wordsText } from "./words.ts";

/** What a checkpoint needs from outside the log. Without a new `summary`, the last one is reused. */
export type CheckpointInputs = {
  summary: string | undefined;
  processes: readonly ProcessSnapshot[];
  files: readonly RecentFile[];
  workspace: string;
};

/** The tokens set aside for a checkpoint's headings and fences, and for the notice that may follow it. */
const WORDING_TOKENS = 260;
const MOST_SKILLS = 20;
const MOST_ANSWERS = 200;

/** The `source` of the notice that asks the model to go on after a checkpoint. */
export const RESUME_SOURCE = "go on after the checkpoint";

/** The summary that the model wrote for the newest checkpoint. */
export function lastSections({ checkpoint }: View): string {
  return checkpoint?.details?.sections ?? checkpoint?.summary ?? "";
}

/**
 * Builds a checkpoint that fits beside what the cut keeps. Each part takes a share of what the ones before left.
 * `cutWords` are the ids of the user's messages that lose some or all of their text by it.
 */
export function composeCheckpoint(
  view: View,
  size: Sizes,
  cut: Cut,
  { summary, processes, files, workspace }: CheckpointInputs,
): { summary: string; details: Omit<Checkpoint, "rebuild">; resume: Notice; cutWords: string[] } {
  const { tally } = view;
  const last = view.checkpoint?.details;
  const carriedIds = new Set(cut.carried.map((item) => item.id));
  const activeIds = new Set(tally.active);
  const leaving = view.items.slice(0, cut.start).filter(({ id }) => !carriedIds.has(id));
  const allWords = [...(last?.words ?? []), ...view.items.slice(0, cut.start).filter(startsTurn).map(wordsOf)];
  const activeWords = allWords.filter(({ id }) => activeIds.has(id));
  const finishedWords = allWords.filter(({ id }) => !activeIds.has(id));

  let left = size.room - keptTokens(view, cut) - WORDING_TOKENS;
  const spend = (text: string): string => {
    left -= estimateTokens(text);
    return text;
  };
  const active = fitWords(activeWords, Math.min(left * 0.8, size.room * 0.6));
  const activeText = spend(wordsText(active.filter(({ id }) => !carriedIds.has(id))));
  // The other parts must leave some of the window free, or the next step would need another checkpoint.
  left = Math.max(left - size.room / 5, left * 0.6);

  const parsed = parseSections(summary ?? lastSections(view));
  const sections = spend(sectionsText(parsed, Math.min(size.summary, left * 0.3)));
  const finished = fitWords(finishedWords, Math.min(size.words, left * 0.6));
  const wordsOmitted = (last?.wordsOmitted ?? 0) + allWords.length - active.length - finished.length;
  const omitted = wordsOmitted > 0 ? PLACEHOLDER.promptsLeftOut(wordsOmitted) : "";
  const finishedText = spend(`${omitted}\n${wordsText(finished.filter(({ id }) => !carriedIds.has(id)))}`.trim());
  const notes = spend(clip(tally.notes, left * 0.4));

  const answers = [...(last?.answers ?? []), ...answersIn(view.items.slice(0, cut.start))].slice(-MOST_ANSWERS);
  const answerLines = spend(answersText(answers, Math.min(size.answers, left * 0.2)));

  const inUse = new Set([...cut.carried, ...view.items.slice(cut.start)].map(skillOf));
  const used = new Set([...(last?.skills ?? []), ...leaving.flatMap((item) => skillOf(item) ?? [])]);
  const skills = [...used].filter((skill) => !inUse.has(skill)).slice(-MOST_SKILLS);
  const skillLines = spend(
    clip(skills.map((path) => `used the skill ${oneLine(shortPath(path, workspace), 200)}\n`).join(""), left * 0.2),
  );
  const ledger = skillLines + spend(ledgerText(tally.ledger, processes, workspace, Math.min(size.ledger, left * 0.7)));

  const restated = new Map([...parsed].filter(([title]) => title !== "Decisions" && title !== "Progress"));
  const running = processes.filter(({ status }) => status === "running").map(processLine);
  const reminder = [
    spend(sectionsText(restated, Math.min(250, left * 0.4))),
    spend(clip(running.join("\n"), Math.min(150, left * 0.4))),
  ];
  const restored = recentFilesText(files, workspace, Math.min(size.files, left * 0.9));

  const text = [
    CHECKPOINT.opening,
    finishedText && `${CHECKPOINT.finished}\n${finishedText}`,
    answerLines && `${CHECKPOINT.answers}\n${fence("summary", answerLines)}`,
    sections ? `${CHECKPOINT.sections}\n${fence("summary", sections)}` : CHECKPOINT.noSections,
    notes && `${CHECKPOINT.notes}\n${fence("notes", notes)}`,
    ledger && `${CHECKPOINT.ledger}\n${fence("data", ledger)}`,
    restored && `${CHECKPOINT.files}\n${restored}`,
    activeText && `${CHECKPOINT.active}\n${activeText}`,
  ];
  const promptId = (view.pendingPrompt ?? view.prompt)?.id;
  const resume = [
    CHECKPOINT.resume,
    reminder[0] && fence("summary", reminder[0]),
    reminder[1] && fence("data", reminder[1]),
  ];
  const keptWords = new Set([...finished, ...active]);
  return {
    cutWords: allWords.flatMap((words) => (keptWords.has(words) || carriedIds.has(words.id) ? [] : words.id)),
    summary: text.filter(Boolean).join("\n\n"),
    resume: { kind: "continue", source: RESUME_SOURCE, content: textContent(resume.filter(Boolean).join("\n")) },
    details: {
      version: FORMAT_VERSION,
      sections,
      words: [...finished, ...active],
      wordsOmitted,
      answers,
      skills,
      carried: cut.carried.map(({ id, label, files }) => {
        const path = files?.find((file) => file.action === "read")?.path;
        return path ? { id, label, path } : { id, label };
      }),
      folded: cut.folded.map((item) => item.id),
      tally: copyTally(tally),
      needs: [...(promptId ? [promptId] : []), ...carriedIds],
    },
  };
}

function clip(text: string, tokens: number): string {
  const kept = headWithin(text, Math.max(0, tokens - 8));
  return kept === text || !kept ? kept : `${kept}\n${PLACEHOLDER.checkpointCut}\n`;
}
