import { createQueue, type Queue } from "../../host/async.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { addUsage, type Dollars, NO_USAGE, type Usage } from "../../model/usage.ts";
import { counted, messageOf } from "../../text/strings.ts";
import type { Runtime } from "../session/runtime.ts";
import { reportFromCopy, requireWritable } from "./in-copy.ts";
import type { Assignment } from "./named.ts";
import { assignmentFor } from "./named.ts";
import { approverFor, reportOf, type SubagentReport } from "./report.ts";
import { openSubagent, READER } from "./subagent.ts";

const AT_ONCE = 4;
const REPORT_TOKENS = 1500;

/** What the children of one call share. */
type Delegation = {
  parent: Runtime;
  context: ToolContext;
  assignment: Assignment;
  children: Runtime[];
  /** What the parent's session had cost when the call began. */
  spentBefore: Dollars;
  reportTokens: number;
  /** Git can trip over a worktree that is half made or half removed. */
  gitQueue: Queue;
};

/** Runs a subagent on each task. A failure of one does not stop the others, and the usage of all is counted. */
export async function delegate(
  parent: Runtime,
  { tasks, agent, write: asked }: { tasks: readonly string[]; agent?: string; write?: boolean },
  context: ToolContext,
): Promise<ToolOutput> {
  const assignment: Assignment = agent ? await assignmentFor(parent, agent, context.signal) : { kind: READER };
  if (agent && asked && !assignment.kind.writes) throw new Error(`The agent ${agent} only reads. Leave out write.`);
  const write = asked || assignment.inWorktree === true;
  if (write) requireWritable(parent);
  const reportTokens = Math.min(REPORT_TOKENS, Math.max(100, context.roomTokens / tasks.length - 200));
  const delegation: Delegation = {
    parent,
    context,
    assignment,
    children: [],
    spentBefore: usageOf([parent]).cost.total,
    reportTokens,
    gitQueue: createQueue(),
  };
  const reports: SubagentReport[] = [];
  const waiting = tasks.entries();
  async function work(): Promise<void> {
    for (const [index, task] of waiting) {
      const name = `${agent ? assignment.kind.name : "Subagent"} ${index + 1}`;
      reports[index] = await runTask(delegation, name, task, write).catch((error: unknown) => ({
        text: `${name} ${context.signal.aborted ? "was stopped." : `failed: ${messageOf(error)}`}`,
        answered: false,
      }));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return {
    content: reports.map(({ text }) => text).join("\n\n"),
    isError: !reports.some(({ answered }) => answered),
    details: { children: delegation.children.map(({ log }) => log.header.id) },
    usage: usageOf(delegation.children),
  };
}

function usageOf(agents: readonly Runtime[]): Usage {
  return agents.reduce((sum, { journal }) => addUsage(sum, journal.view.tally.usage), NO_USAGE);
}

/** What the parent had left, less what the other children and the refreshes of its own cache have cost since. */
function costLeftFor(child: Runtime, { parent, context, children, spentBefore }: Delegation): Dollars | undefined {
  if (context.costLeft === undefined) return undefined;
  const spent = usageOf([parent, ...children.filter((other) => other !== child)]).cost.total - spentBefore;
  return context.costLeft - spent;
}

async function runTask(delegation: Delegation, name: string, task: string, write: boolean): Promise<SubagentReport> {
  const { parent, context, gitQueue } = delegation;
  context.signal.throwIfAborted();
  const run = (copy?: string): Promise<SubagentReport> => runChild(delegation, name, task, copy);
  return write ? reportFromCopy(parent, { name, signal: context.signal, gitQueue }, run) : run();
}

async function runChild(
  delegation: Delegation,
  name: string,
  task: string,
  copy: string | undefined,
): Promise<SubagentReport> {
  const { parent, context } = delegation;
  const { kind, before, terms } = delegation.assignment;
  const child: Runtime = openSubagent(parent, {
    kind,
    copy,
    approve: () => approverFor(parent, name, context.callId),
    maxCost: () => costLeftFor(child, delegation),
  });
  delegation.children.push(child);
  const { signal, onOutput } = context;
  const how = {
    name,
    signal,
    tokens: delegation.reportTokens,
    onStep: (title: string) => onOutput(`${name}: ${title}\n`),
  };
  const { text, answered } = await reportOf(child, parent, { input: task, before, terms }, how);
  const steps = counted(child.journal.view.tally.replies, "step");
  return { text: `${name} (${steps}; recall id ${child.log.header.id} for its log):${text && `\n${text}`}`, answered };
}
