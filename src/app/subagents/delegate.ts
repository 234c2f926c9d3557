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
type Team = {
  parent: Runtime;
  context: ToolContext;
  children: Runtime[];
  reportTokens: number;
  /** The user sees one question at a time. */
  asking: Queue;
  /** Git can trip over a worktree that is half made or half removed. */
  copying: Queue;
};

/** Runs a subagent on each task. One that fails takes no other with it, and what all have spent is counted. */
export async function delegate(
  parent: Runtime,
  tasks: readonly string[],
  write: boolean,
  context: ToolContext,
): Promise<ToolOutput> {
  if (write && parent.profile().permissions.readOnly)
    throw new Error("This session is read-only, and so are its subagents.");
  const reportTokens = Math.min(REPORT_TOKENS, Math.max(100, context.roomTokens / tasks.length - 200));
  const team: Team = { parent, context, children: [], reportTokens, asking: createQueue(), copying: createQueue() };
  const reports: Report[] = [];
  const waiting = tasks.entries();
  async function work(): Promise<void> {
    for (const [index, task] of waiting) {
      const name = `Subagent ${index + 1}`;
      reports[index] = await runTask(team, name, task, write).catch((error: unknown) => ({
        text: `${name} ${context.signal.aborted ? "was stopped." : `failed: ${messageOf(error)}`}`,
        answered: false,
      }));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return {
    content: reports.map(({ text }) => text).join("\n\n"),
    isError: !reports.some(({ answered }) => answered),
    details: { children: team.children.map(({ log }) => log.header.id) },
    usage: usageOf(team.children),
  };
}

function usageOf(children: readonly Runtime[]): Usage {
  return children.reduce((sum, child) => addUsage(sum, child.journal.view.tally.usage), NO_USAGE);
}

async function runTask(team: Team, name: string, task: string, write: boolean): Promise<Report> {
  const { parent, context } = team;
  context.signal.throwIfAborted();
  const worktree = write ? await team.copying(() => createWorktree(parent.childPlaces, context.signal)) : undefined;
  const report = await runChild(team, name, task, worktree?.workspace).catch(
    (error): Report => ({ text: `${name} failed: ${messageOf(error)}`, answered: false }),
  );
  return worktree ? { ...report, text: `${report.text}\n${await handBack(team, worktree)}` } : report;
}

async function runChild(team: Team, name: string, task: string, copy: string | undefined): Promise<Report> {
  const { parent, context } = team;
  const child: Runtime = openSubagent(parent, {
    copy,
    approve: () => approverFor(team, name),
    // Each child may spend what the parent has left, less what the others have spent.
    maxCost: () =>
      context.costLeft === undefined
        ? undefined
        : context.costLeft - usageOf(team.children.filter((other) => other !== child)).cost.total,
  });
  team.children.push(child);
  try {
    child.events.subscribe((event) => {
      if (event.type === "tool-start") context.onOutput(`${name}: ${event.title}\n`);
      if (event.type === "notice" && event.level === "warning") parent.events.warn(`${name}: ${event.text}`);
    });
    const { text, stop } = await answer(child, { input: task }, context.signal);
    const { replies, ledger } = child.journal.view.tally;
    const whole = copy ? text.replaceAll(copy + sep, "") : text;
    const cut = estimateTokens(whole) > team.reportTokens;
    const shown = cut ? headWithin(whole, team.reportTokens) : whole;
    const touched = ledger.files.map(({ path }) => path);
    const readFile = (path: string): string | undefined => workspaceText(child, path);
    const lines = [
      `${name} (${counted(replies, "step")}; recall id ${child.log.header.id} for its log):`,
      shown && `${shown}${cut ? "\n[The rest of the report is in its log]" : ""}`,
      checkEvidence(shown, { workspace: child.places.workspace, touched, readFile }),
      shortfall(stop),
    ];
    return { text: lines.filter(Boolean).join("\n"), answered: stop.reason === "answered" };
  } finally {
    await child.close();
  }
}

function shortfall(stop: Stop): string | undefined {
  if (stop.reason === "step-limit") return "It did not finish: it reached its limit of steps.";
  if (stop.reason === "cost-limit") return "It did not finish: the cost limit was reached.";
  return stop.reason === "answered" ? undefined : `It did not finish. ${stopText(stop)}`;
}

/** Front ends know only the parent's call, and a rule saved from a copy would name a folder that is about to go. */
function approverFor({ parent, context, asking }: Team, name: string): Approve | undefined {
  const approve = parent.approve();
  if (!approve) return undefined;
  return (question, signal) =>
    asking(() => {
      signal.throwIfAborted();
      const reason = `${name}: ${question.reason}`;
      return approve({ ...question, callId: context.callId, reason, always: [] }, signal);
    });
}

/** Even a child that stopped short hands back what it changed. */
async function handBack({ parent, copying }: Team, worktree: Worktree): Promise<string> {
  const path = join(patchFolder(parent.places, parent.log.header.id), `${worktree.name}.patch`);
  try {
    const summary = await worktree.savePatch(path);
    await copying(worktree.remove);
    if (summary === undefined) return "It changed no file.";
    const quoted = shellQuoted(slashed(path));
    return `Its changes are not applied yet:\n${summary}\nTo apply them, run: git apply ${quoted}`;
  } catch (error) {
    return `Its changes could not be handed back (${messageOf(error)}). They are in ${worktree.workspace}.`;
  }
}
