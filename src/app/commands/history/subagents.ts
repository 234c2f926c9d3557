import { factIn } from "../../../log/entries.ts";
import { activeBranch } from "../../../log/store.ts";
import { UsageError } from "../../../parse/parse.ts";
import { oneLine } from "../../../text/strings.ts";
import { table } from "../../../text/table.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Outcome, SlashCommand } from "../command.ts";

export const AGENTS_COMMAND: SlashCommand = {
  name: "agents",
  hint: "[number]",
  description: "List the named agents, or open the steps of one of this session's subagents",
  run({ log, runtime }: LiveSession, args: string): Outcome {
    const runs = activeBranch(log).flatMap((entry) => factIn(entry, "subagent") ?? []);
    if (args) {
      const run = runs[Number(args) - 1];
      if (!run) throw new UsageError(`This session has no subagent number ${oneLine(args, 40)}. /agents lists them`);
      const child = runtime.store.peek(run.id);
      try {
        return { steps: { title: `Subagent ${args}, ${run.agent}`, entries: activeBranch(child) } };
      } finally {
        child.close();
      }
    }
    const { agents } = runtime.resources.sources;
    const text =
      table(agents.map(({ name, source, description }) => [name, source, oneLine(description, 60)])) ||
      "There are no named agents. Put one in .weft/agents/NAME.md.";
    const options = runs.map(({ agent, task }, index) => ({
      label: task,
      description: agent,
      command: `/agents ${index + 1}`,
    }));
    return runs.length > 0 ? { text, choose: { title: "Subagents", options: options.reverse() } } : { text };
  },
};
