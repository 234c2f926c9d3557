import type { Item } from "../../../context/items.ts";
import { factDraft } from "../../../log/entries.ts";
import { rebuild } from "../../../loop/rebuild/rebuild.ts";
import { UsageError } from "../../../parse/parse.ts";
import { rebuildText } from "../../../report/rebuild-text.ts";
import { counted, oneLine } from "../../../text/strings.ts";
import { rebuildEnvOf } from "../../session/loop-env.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Outcome, SlashCommand } from "../command.ts";

export const ITEM_COMMANDS: SlashCommand[] = [
  { name: "pin", hint: "[id|words]", description: "Keep an item whole through every rebuild, or release it", run: pin },
  { name: "drop", hint: "[id|words]", description: "Fold an item now; recall can still get it", run: drop },
];

/** The one item that `args` names, by id or by words of its label. Where that leaves several, the user chooses. */
function pick(session: LiveSession, command: string, args: string, items: Item[]): Item | Outcome {
  const exact = items.find(({ id }) => id === args);
  const matching = exact ? [exact] : items.filter(({ label }) => label.toLowerCase().includes(args.toLowerCase()));
  const [only] = matching;
  if (!only)
    throw new UsageError(
      `Nothing that /${command} can take${args ? ` matches "${oneLine(args, 60)}"` : " is in the context"}. /context lists the items`,
    );
  if (args && matching.length === 1) return only;
  const options = matching.reverse().map(({ id, label, tokens }) => ({
    label,
    description: `${counted(tokens, "token")}${session.view.tally.pins.includes(id) ? ", pinned" : ""}`,
    command: `/${command} ${id}`,
  }));
  return { choose: { title: command === "pin" ? "Pin or release" : "Fold", options } };
}

function pin(session: LiveSession, args: string): Outcome {
  const { items, tally } = session.view;
  const pinnable = items.filter(({ kind, folded }) => !folded && kind !== "checkpoint" && kind !== "change");
  const picked = pick(session, "pin", args, pinnable);
  if (!("entry" in picked)) return picked;
  const pinned = !tally.pins.includes(picked.id);
  session.runtime.journal.append(factDraft({ kind: "pin", id: picked.id, pinned }));
  return { text: `${pinned ? "Pinned" : "Released"}: ${picked.label}` };
}

/** Replies cannot be dropped, since a stub in the model's own words would teach it to write stubs. */
function drop(session: LiveSession, args: string): Promise<Outcome> {
  return session.exclusive(async (signal) => {
    const foldable = session.view.items.filter(
      ({ kind, folded }) => !folded && !["reply", "checkpoint", "change", "rule"].includes(kind),
    );
    const picked = pick(session, "drop", args, foldable);
    if (!("entry" in picked)) return picked;
    if (session.view.tally.pins.includes(picked.id))
      session.runtime.journal.append(factDraft({ kind: "pin", id: picked.id, pinned: false }));
    const done = await rebuild(await rebuildEnvOf(session.runtime, signal), { trigger: "manual", fold: [picked] });
    return { text: done && `Dropped: ${picked.label}\n${rebuildText(done)}` };
  });
}
