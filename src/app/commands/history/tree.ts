import { type Entry, promptContent } from "../../../log/entries.ts";
import { textOf } from "../../../model/messages.ts";
import { oneLine } from "../../../text/strings.ts";
import { planTrip, type Trip, travel } from "../../history/travel.ts";
import { branchSummary, destination, points } from "../../session/branches.ts";
import { rebuildEnvOf } from "../../session/loop-env.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Option, Outcome, SlashCommand } from "../command.ts";
import { type CommandVariant, canForce, choose, filesLeft, report, wordsOf } from "./offers.ts";

const MOST_INDENT = 8;

export const TREE_COMMANDS: SlashCommand[] = [
  { name: "tree", hint: "[id]", description: "Go to any point of any branch", run: tree },
  { name: "fork", hint: "[id]", description: "Start a new session from an earlier prompt", run: fork },
  {
    name: "clone",
    description: "Go on in a copy of this branch",
    run: (session: LiveSession): Promise<Outcome> =>
      session.exclusive(async () => {
        const copy = await session.fork();
        return { session: copy, text: `Cloned into the session ${copy.id}.` };
      }),
  },
];

function* prompts({ log }: LiveSession): Generator<Entry, undefined> {
  for (const entry of log.history()) if (promptContent(entry)) yield entry;
}

function tree(session: LiveSession, args: string): Outcome | Promise<Outcome> {
  const [id, ...ways] = args.split(/\s+/).filter(Boolean);
  if (!id) {
    const all = points(session.log);
    const here = all.findLast(({ active }) => active);
    const options = all.map((point): Option => {
      const label = `${"│ ".repeat(Math.min(point.depth, MOST_INDENT))}${point.active ? "●" : "○"} ${point.label}`;
      return { label, command: `/tree ${point.id}`, current: point === here };
    });
    return options.length > 0 ? { choose: { title: "Go to", options } } : { text: "The session is empty." };
  }
  const words = wordsOf("/tree ID", ways.join(" "), ["go", "summary", "files", "force"]);

  return session.exclusive(async (signal) => {
    const { runtime, log } = session;
    const route = destination(log, id);
    const leavesMessages = route.leaving.some((entry) => entry.type === "message");
    const plan = words.length === 0 && (await planTrip(runtime, route, signal));
    const chosen = plan ? await choose(runtime, "Go there?", plan, offers(plan, leavesMessages), signal) : words;
    if (!chosen) return { text: "Nothing was moved." };
    const summary =
      chosen.includes("summary") && leavesMessages
        ? await branchSummary(await rebuildEnvOf(runtime, signal), route.leaving)
        : undefined;
    const force = chosen.includes("force");
    const how = { files: force || chosen.includes("files"), conversation: true, force, summary };
    const trip = await travel(runtime, route, how, signal);
    const text = how.files ? report(trip, `/redo, then /tree ${id} force`) : filesLeft(trip);
    return { moved: true, text, draft: route.draft };
  });
}

function offers(trip: Trip, leavesMessages: boolean): CommandVariant[] {
  const hasFiles = trip.changes.length > 0 || canForce(trip);
  return [
    hasFiles && { label: "Go, and take the files there too", words: ["files"] },
    canForce(trip) && { label: "Go, take the files, and overwrite what would stay", words: ["force"] },
    { label: hasFiles ? "Just go there, and leave the files" : "Just go there", words: ["go"] },
    leavesMessages && { label: "Go, with a summary of the branch that is left", words: ["summary"] },
    leavesMessages && hasFiles && { label: "Go, with that summary and the files", words: ["summary", "files"] },
  ].filter((offer) => offer !== false);
}

function fork(session: LiveSession, id: string): Outcome | Promise<Outcome> {
  if (!id) {
    const options: Option[] = [];
    for (const entry of prompts(session))
      options.push({ label: oneLine(textOf(promptContent(entry) ?? []), 160), command: `/fork ${entry.id}` });
    return options.length > 0
      ? { choose: { title: "Fork from before", options } }
      : { text: "There is no prompt to fork from." };
  }
  return session.exclusive(async () => {
    const { leafId, draft } = destination(session.log, id);
    const forked = await session.fork(leafId);
    return { session: forked, text: `Forked into the session ${forked.id}.`, draft };
  });
}
