import { counted, firstFew } from "../../../text/strings.ts";
import { diffsOf } from "../../history/file-diffs.ts";
import { shownName } from "../../history/trip-text.ts";
import type { LiveSession } from "../../session/session.ts";
import { review } from "../../subagents/review.ts";
import type { Outcome, SlashCommand } from "../command.ts";
import { wordsOf } from "./offers.ts";

export const CHANGE_COMMANDS: SlashCommand[] = [
  { name: "diff", hint: "[all]", description: "Show what the last prompt changed, or the whole session", run: diff },
  {
    name: "review",
    hint: "[all|BRANCH] [focus]",
    description: "Have a read-only subagent review the last prompt's changes, the session's or a branch",
    run: (session: LiveSession, args: string): Promise<Outcome> =>
      session.exclusive(async (signal) => ({ markdown: await review(session.runtime, args, signal) })),
  },
];

/** It does not wait for a running turn, so it can show the work so far. */
async function diff({ runtime }: LiveSession, args: string): Promise<Outcome> {
  const all = wordsOf("/diff", args, ["all"]).length > 0;
  const { diffs, unshown } = await diffsOf(runtime, all, new AbortController().signal);
  const lines = [
    `${all ? "This session" : "The last prompt"} changed ${diffs.length > 0 ? counted(diffs.length, "file") : "no file"}.`,
    diffs.length === 0 && !all && "/diff all shows the whole session.",
    unshown.length > 0 && `Changed too, and not held by the history: ${firstFew(unshown.map(shownName))}`,
  ];
  return { text: lines.filter(Boolean).join("\n"), diff: diffs };
}
