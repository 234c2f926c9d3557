import { type Entry, promptContent } from "../../log/entries.ts";
import { textOf } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { counted, oneLine } from "../../text/strings.ts";
import { branchSummary, destination, move, points } from "../session/branches.ts";
import { rebuildEnvOf } from "../session/loop-env.ts";
import { changesIn, restoreFiles } from "../session/restore-files.ts";
import type { LiveSession } from "../session/session.ts";
import type { Option, Outcome, SlashCommand } from "./command.ts";

const MOVE_OPTIONS = ["go", "summary", "files"];
const MOST_INDENT = 8;

export const TREE_COMMANDS: SlashCommand[] = [
  { name: "tree", hint: "[id]", description: "Go to any point of any branch", run: tree },
  { name: "undo", description: "Take back the last prompt, and the file changes that followed it", run: undo },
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
  const unknown = ways.find((way) => !MOVE_OPTIONS.includes(way));
  if (unknown) throw new UsageError(`/tree ID takes go, summary or files, not "${oneLine(unknown, 40)}"`);

  return session.exclusive(async (signal) => {
    const { leafId, draft, leaving } = destination(session.log, id);
    if (ways.length === 0 && leaving.some((entry) => entry.type === "message")) return { choose: offer(id, leaving) };
    const summary = ways.includes("summary")
      ? await branchSummary(await rebuildEnvOf(session.runtime, signal), leaving)
      : undefined;
    const text = ways.includes("files") ? await restoreFiles(session.runtime, leaving) : undefined;
    move(session.runtime.journal, leafId, summary);
    return { moved: true, text, draft };
  });
}

function offer(id: string, leaving: readonly Entry[]): Outcome["choose"] {
  const changed = new Set(changesIn(leaving).map(({ path }) => path)).size;
  const files = `put back ${counted(changed, "file")}`;
  const options: Option[] = [
    { label: "Just go there", description: "files stay as they are", command: `/tree ${id} go` },
    { label: "Go, with a summary of the branch that is left", command: `/tree ${id} summary` },
  ];
  if (changed > 0) {
    options.push({ label: `Go, and ${files}`, command: `/tree ${id} files` });
    options.push({ label: `Go, with a summary, and ${files}`, command: `/tree ${id} summary files` });
  }
  return { title: "The branch that you leave stays in the tree", options };
}

function undo(session: LiveSession): Promise<Outcome> {
  return session.exclusive(async () => {
    const last = prompts(session).next().value;
    if (!last) return { text: "There is nothing to undo." };
    const { leafId, draft, leaving } = destination(session.log, last.id);
    const text = await restoreFiles(session.runtime, leaving);
    move(session.runtime.journal, leafId);
    return { moved: true, text, draft };
  });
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
