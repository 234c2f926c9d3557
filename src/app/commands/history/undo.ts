import { factIn, messageIn, promptContent } from "../../../log/entries.ts";
import { oneLine } from "../../../text/strings.ts";
import { planRestore } from "../../history/plan.ts";
import { planTrip, recordingUntilNow, redo, redoable, travel } from "../../history/travel.ts";
import { tripText } from "../../history/trip-text.ts";
import { backTo, type Destination, entriesAfter } from "../../session/branches.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Outcome, SlashCommand } from "../command.ts";
import { type CommandVariant, canForce, choose, filesLeft, report, wordsOf } from "./offers.ts";

export const UNDO_COMMANDS: SlashCommand[] = [
  {
    name: "undo",
    hint: "[both|files|conversation] [force]",
    description: "Take back the last prompt and what it changed",
    run(session: LiveSession, args: string): Promise<Outcome> {
      const words = wordsOf("/undo", args, ["both", "files", "conversation", "force"]);
      return session.exclusive((signal) => undo(session.runtime, words, signal));
    },
  },
  {
    name: "redo",
    hint: "[force]",
    description: "Take back the last /undo or /tree",
    run(session: LiveSession, args: string): Promise<Outcome> {
      const words = wordsOf("/redo", args, ["force"]);
      return session.exclusive((signal) => takeBackUndo(session.runtime, words, signal));
    },
  },
];

/** The way to before the last prompt, or before a later `!command` that changed a file. */
async function lastStep(runtime: Runtime, signal: AbortSignal): Promise<Destination | undefined> {
  const { log } = runtime;
  for (const entry of log.history()) {
    if (promptContent(entry)) return backTo(log, entry);
    const snapshot = factIn(entry, "snapshot")?.snapshot;
    if (snapshot?.at !== "before" || snapshot.leadsTo !== "shell") continue;
    const leaving = entriesAfter(log, entry.parentId);
    const { changes } = await recordingUntilNow(runtime, leaving, signal);
    const [command] = leaving.flatMap((each) => messageIn(each, "bashExecution") ?? []);
    const draft = command && `${command.excludeFromContext ? "!!" : "!"}${command.command}`;
    if (changes.length > 0) return { leafId: entry.parentId, draft, leaving, arriving: [] };
  }
  return undefined;
}

async function undo(runtime: Runtime, typed: string[], signal: AbortSignal): Promise<Outcome> {
  const route = await lastStep(runtime, signal);
  if (!route) return { text: "There is nothing to undo." };
  let words: string[] | undefined = typed;
  if (typed.length === 0) {
    const trip = await planTrip(runtime, route, signal);
    const offers: CommandVariant[] = [{ label: "Files and conversation", words: ["both"] }];
    if (canForce(trip))
      offers.push({ label: "Files and conversation, and overwrite what would stay", words: ["force"] });
    if (trip.changes.length > 0)
      offers.push(
        { label: "Only the files", words: ["files"] },
        { label: "Only the conversation", words: ["conversation"] },
      );
    words = await choose(runtime, `Undo "${oneLine(route.draft ?? "the last command", 60)}"?`, trip, offers, signal);
  }
  if (!words) return { text: "Nothing was undone." };
  const [files, conversation] = [words.includes("files"), words.includes("conversation")];
  const both = words.includes("both") || files === conversation;
  const how = { files: both || files, conversation: both || conversation, force: words.includes("force") };
  const trip = await travel(runtime, route, how, signal);
  const again = how.conversation ? "/redo, then /undo force" : "/undo files force";
  const text = [how.files ? report(trip, again) : filesLeft(trip), "/redo takes this back."].filter(Boolean).join("\n");
  return how.conversation ? { moved: true, text, draft: route.draft } : { text };
}

async function takeBackUndo(runtime: Runtime, typed: string[], signal: AbortSignal): Promise<Outcome> {
  const last = redoable(runtime);
  if (!last) return { text: "There is nothing to redo. /tree reaches every branch." };
  const gentle = await planRestore(runtime, last.changes, false);
  const offers: CommandVariant[] = [{ label: "Redo the rest", words: [] }];
  if (canForce(gentle)) offers.push({ label: "Redo, and overwrite what would stay", words: ["force"] });
  const words = typed.length > 0 ? typed : await choose(runtime, "Redo?", gentle, offers, signal);
  if (!words) return { text: "Nothing was redone." };
  const force = words.includes("force");
  const plan = canForce(gentle) ? await planRestore(runtime, last.changes, force) : gentle;
  await redo(runtime, plan, last.leafId);
  return { moved: true, text: tripText(plan, "done") };
}
