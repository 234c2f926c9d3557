import { rebuildOf } from "../../../log/entries.ts";
import type { Rebuild } from "../../../log/facts.ts";
import { planOnDemand } from "../../../loop/rebuild/rebuild.ts";
import { rebuildText } from "../../../report/rebuild-text.ts";
import { dateAndTime, dollars, grouped } from "../../../text/strings.ts";
import { table } from "../../../text/table.ts";
import { rebuildEnvOf } from "../../session/loop-env.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Outcome, SlashCommand } from "../command.ts";

export const COMPACTION_COMMANDS: SlashCommand[] = [
  {
    name: "context",
    description: "Show what the next request holds, and why",
    run: async (session: LiveSession): Promise<Outcome> => ({ context: await session.context() }),
  },
  {
    name: "compact",
    hint: "[focus]",
    description: "Make a checkpoint now",
    async run(session: LiveSession, focus: string): Promise<Outcome> {
      const plan = await session.exclusive(async (signal) => planOnDemand(await rebuildEnvOf(session.runtime, signal)));
      if (plan?.helps === false)
        return { text: "Nothing was compacted. A checkpoint would not make the context smaller." };
      const rebuild = await session.compact(focus || undefined);
      return { text: rebuild ? rebuildText(rebuild) : "Nothing was compacted." };
    },
  },
  { name: "compacts", description: "List each rebuild, with its reason and cost", run: listRebuilds },
  {
    name: "checkpoint",
    description: "Show the checkpoint, as the model sees it",
    run: ({ view }: LiveSession): Outcome => ({ text: view.checkpoint?.summary ?? "There is no checkpoint yet." }),
  },
  {
    name: "notes",
    description: "Show the model's plan and findings",
    run: ({ view }: LiveSession): Outcome => ({ text: view.tally.notes || "The model has kept no notes." }),
  },
];

function listRebuilds({ log }: LiveSession): Outcome {
  const blocks: string[] = [];
  for (const entry of log.history()) {
    const when = dateAndTime(entry.timestamp);
    const rebuild = rebuildOf(entry);
    if (rebuild) blocks.push(block(when, rebuild));
    else if (entry.type === "compaction")
      blocks.push(`${when}\n  another agent's compaction, at ${grouped(entry.tokensBefore)} tokens`);
  }
  return { text: blocks.reverse().join("\n\n") || "The context has not been rebuilt." };
}

function block(when: string, rebuild: Rebuild): string {
  const rows = [
    ["why", rebuild.trigger],
    ["strategy", rebuild.strategy + (rebuild.checkpointReused ? ": it builds on the checkpoint before" : "")],
    ["tokens", `${grouped(rebuild.tokensBefore)} → ${grouped(rebuild.tokensAfter)}`],
    ["compactedToolResultCount", String(rebuild.compactedToolResultCount)],
    ["deltaItemCount", String(rebuild.deltaItemCount)],
    ["checkpointReused", String(rebuild.checkpointReused)],
    ["fallback", rebuild.fallback ? `yes: ${rebuild.fallback}` : "no"],
    ["cost", dollars(rebuild.cost)],
  ];
  return `${when}\n${table(rows).replace(/^/gm, "  ")}`;
}
