import { join, sep } from "node:path";
import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { createQueue, type Queue } from "../../host/async.ts";
import { slashed } from "../../host/paths.ts";
import { shellQuoted } from "../../host/process/shell.ts";
import type { Stop } from "../../log/facts.ts";
import type { Approve } from "../../loop/guard.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { addUsage, NO_USAGE, type Usage } from "../../model/usage.ts";
import { stopText } from "../../report/stop-text.ts";
import { counted, messageOf } from "../../text/strings.ts";
import { answer } from "../prompt/answer.ts";
import { workspaceText } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { patchFolder } from "../settings/places.ts";
import { checkEvidence } from "./evidence.ts";
import { openSubagent } from "./subagent.ts";
import { createWorktree, type Worktree } from "./worktree.ts";

const AT_ONCE = 4;
const REPORT_TOKENS = 1500;

type Report = { text: string; answered: boolean };

/** What the children of one call share. */
type Delegation = {
  parent: Runtime;
  context: ToolContext;
  children: Runtime[];
  reportTokens: number;
  /** Git can trip over a worktree that is half made or half removed. */
  gitQueue: Queue;
};

/** Runs a subagent on each task. A failure of one does not stop the others, and the usage of all is counted. */
export async function delegate(
  parent: Runtime,
  tasks: readonly string[],
  write: boolean,
  context: ToolContext,
): Promise<ToolOutput> {
  if (write && parent.profile().permissions.readOnly)
    throw new Error("This session is read-only, and so are its subagents.");
  const reportTokens = Math.min(REPORT_TOKENS, Math.max(100, context.roomTokens / tasks.length - 200));
  const delegation: Delegation = {
    parent,
    context,
    children: [],
    reportTokens,
    gitQueue: createQueue(),
  };
  const reports: Report[] = [];
  const waiting = tasks.entries();
  async function work(): Promise<void> {
    for (const [index, task] of waiting) {
      const name = `Subagent ${index + 1}`;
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

function usageOf(children: readonly Runtime[]): Usage {
  return children.reduce((sum, child) => addUsage(sum, child.journal.view.tally.usage), NO_USAGE);
}

async function runTask(delegation: Delegation, name: string, task: string, write: boolean): Promise<Report> {
  const { parent, context } = delegation;
  context.signal.throwIfAborted();
  const worktree = write
    ? await delegation.gitQueue(() => createWorktree(parent.childPlaces, context.signal))
    : undefined;
  const report = await runChild(delegation, name, task, worktree?.workspace).catch(
    (error): Report => ({ text: `${name} failed: ${messageOf(error)}`, answered: false }),
  );
  return worktree ? { ...report, text: `${report.text}\n${await savePatch(delegation, worktree)}` } : report;
}

async function runChild(delegation: Delegation, name: string, task: string, copy: string | undefined): Promise<Report> {
  const { parent, context } = delegation;
  const child: Runtime = openSubagent(parent, {
    copy,
    approve: () => approverFor(delegation, name),
    // Each child may spend what the parent has left, less what the others have spent.
    maxCost: () =>
      context.costLeft === undefined
        ? undefined
        : context.costLeft - usageOf(delegation.children.filter((other) => other !== child)).cost.total,
  });
  delegation.children.push(child);
  try {
    child.events.subscribe((event) => {
      if (event.type === "tool-start") context.onOutput(`${name}: ${event.title}\n`);
      if (event.type === "notice" && event.level === "warning") parent.events.warn(`${name}: ${event.text}`);
    });
    const { text, stop } = await answer(child, { input: task }, context.signal);
    const { replies, ledger } = child.journal.view.tally;
    const whole = copy ? text.replaceAll(copy + sep, "") : text;
    const cut = estimateTokens(whole) > delegation.reportTokens;
    const shown = cut ? headWithin(whole, delegation.reportTokens) : whole;
    const touched = ledger.files.map(({ path }) => path);
    const readFile = (path: string): string | undefined => workspaceText(child, path);
    const lines = [
      `${name} (${counted(replies, "step")}; recall id ${child.log.header.id} for its log):`,
      shown && `${shown}${cut ? "\n[The rest of the report is in its log]" : ""}`,
      checkEvidence(shown, { workspace: child.places.workspace, touched, readFile }),
      whyUnfinished(stop),
    ];
    return { text: lines.filter(Boolean).join("\n"), answered: stop.reason === "answered" };
  } finally {
    await child.close();
  }
}

function whyUnfinished(stop: Stop): string | undefined {
  if (stop.reason === "step-limit") return "It did not finish: it reached its limit of steps.";
  if (stop.reason === "cost-limit") return "It did not finish: the cost limit was reached.";
  return stop.reason === "answered" ? undefined : `It did not finish. ${stopText(stop)}`;
}

/** Asks under the parent's call, the only one that front ends know. No "always": it could name a temporary copy. */
function approverFor({ parent, context }: Delegation, name: string): Approve | undefined {
  const approve = parent.approve();
  if (!approve) return undefined;
  return (question, signal) =>
    approve({ ...question, callId: context.callId, reason: `${name}: ${question.reason}`, always: [] }, signal);
}

/** Saves a child's changes as a patch, even if it did not finish, and says how to apply it. */
async function savePatch({ parent, gitQueue }: Delegation, worktree: Worktree): Promise<string> {
  const path = join(patchFolder(parent.places, parent.log.header.id), `${worktree.name}.patch`);
  try {
    const summary = await worktree.savePatch(path);
    await gitQueue(worktree.remove);
    if (summary === undefined) return "It changed no file.";
    const quoted = shellQuoted(slashed(path));
    return `Its changes are not applied yet:\n${summary}\nTo apply them, run: git apply ${quoted}`;
  } catch (error) {
    return `Its changes could not be handed back (${messageOf(error)}). They are in ${worktree.workspace}.`;
  }
}
