import { join, sep } from "node:path";
import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { slashed } from "../../host/paths.ts";
import { shellQuoted } from "../../host/process/shell.ts";
import type { Stop } from "../../log/facts.ts";
import type { Event } from "../../loop/events.ts";
import type { Approve } from "../../loop/guard.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { addUsage, NO_USAGE, type Usage } from "../../model/usage.ts";
import { stopText } from "../../report/stop-text.ts";
import { counted, messageOf } from "../../text/strings.ts";
import type { LiveSession } from "../session/session.ts";
import { workbenchOf } from "../session/turn.ts";
import { checkEvidence } from "./evidence.ts";
import { Subagent } from "./subagent.ts";
import { patchFolder } from "./tool.ts";
import { createWorktree, type Worktree } from "./worktree.ts";

const AT_ONCE = 4;
const REPORT_TOKENS = 1500;

type Report = { text: string; answered: boolean };

/** What the children of one call share. */
type Team = {
  parent: LiveSession;
  context: ToolContext;
  children: Subagent[];
  reportTokens: number;
  /** The user sees one question at a time. */
  asking: Queue;
  /** Git can trip over a worktree that is half made or half removed. */
  copying: Queue;
};

type Queue = <T>(work: () => T | Promise<T>) => Promise<T>;

function queue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** Runs a subagent on each task. One that fails takes no other with it, and what all have spent is counted. */
export async function delegate(
  parent: LiveSession,
  tasks: readonly string[],
  write: boolean,
  context: ToolContext,
): Promise<ToolOutput> {
  if (write && parent.policy.readOnly) throw new Error("This session is read-only, and so are its subagents.");
  const reportTokens = Math.min(REPORT_TOKENS, Math.max(100, context.roomTokens / tasks.length - 200));
  const team: Team = { parent, context, children: [], reportTokens, asking: queue(), copying: queue() };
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
    details: { children: team.children.map(({ id }) => id) },
    usage: usageOf(team),
  };
}

function usageOf({ children }: Team): Usage {
  return children.reduce((sum, child) => addUsage(sum, child.view.tally.usage), NO_USAGE);
}

async function runTask(team: Team, name: string, task: string, write: boolean): Promise<Report> {
  const { parent, context } = team;
  context.signal.throwIfAborted();
  const worktree = write
    ? await team.copying(() => createWorktree(parent.placesForChildren, context.signal))
    : undefined;
  let report: Report;
  try {
    report = await runChild(team, name, task, worktree?.workspace);
  } catch (error) {
    report = { text: `${name} failed: ${messageOf(error)}`, answered: false };
  }
  return worktree ? { ...report, text: `${report.text}\n${await handBack(team, worktree)}` } : report;
}

async function runChild(team: Team, name: string, task: string, copy: string | undefined): Promise<Report> {
  const { parent, context } = team;
  const { signal } = context;
  const child = new Subagent(parent, parent.store.create(copy ?? parent.places.workspace, parent.log), copy);
  team.children.push(child);
  try {
    child.approve = approverFor(team, name);
    child.subscribe((event) => follow(team, name, event));
    const { text, stop } = await child.send(task, { signal });
    const { readFile, workspace } = await workbenchOf(child, signal);
    const whole = copy ? text.replaceAll(copy + sep, "") : text;
    const cut = estimateTokens(whole) > team.reportTokens;
    const shown = cut ? headWithin(whole, team.reportTokens) : whole;
    const touched = child.view.tally.ledger.files.map(({ path }) => path);
    const lines = [
      `${name} (${counted(child.view.tally.replies, "step")}; recall id ${child.id} for its log):`,
      shown && `${shown}${cut ? "\n[The rest of the report is in its log]" : ""}`,
      checkEvidence(shown, { workspace, touched, readFile }),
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
  const { approve } = parent;
  if (!approve) return undefined;
  return (question, signal) =>
    asking(() => {
      signal.throwIfAborted();
      return approve(
        { ...question, callId: context.callId, reason: `${name}: ${question.reason}`, always: [] },
        signal,
      );
    });
}

function follow(team: Team, name: string, event: Event): void {
  if (event.type === "tool-start") team.context.onOutput(`${name}: ${event.title}\n`);
  else if (event.type === "notice" && event.level === "warning") team.parent.warn(`${name}: ${event.text}`);
  else if (event.type === "prompt" || event.type === "reply" || event.type === "rebuild") shareBudget(team);
}

/** Each child may spend what the parent has left, less what the others have spent. */
function shareBudget(team: Team): void {
  const { limits } = team.parent;
  if (limits?.maxCost === undefined) return;
  const spent = team.context.tally.usage.cost.total - limits.since.cost + usageOf(team).cost.total;
  for (const child of team.children) {
    if (child.limits) child.limits.maxCost = limits.maxCost - spent + child.view.tally.usage.cost.total;
  }
}

/** Even a child that stopped short hands back what it changed. */
async function handBack({ parent, copying }: Team, worktree: Worktree): Promise<string> {
  const path = join(patchFolder(parent), `${worktree.name}.patch`);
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
