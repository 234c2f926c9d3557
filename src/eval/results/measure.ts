import { callText, entryText, messageText } from "../../context/entry-text.ts";
import { advance, type View, view } from "../../context/view.ts";
import { type Entry, messagesOf } from "../../log/entries.ts";
import { type AssistantMessage, callsOf, type ToolResultMessage, textOf } from "../../model/messages.ts";
import { promptTokens } from "../../model/usage.ts";
import { choicesIn, type Task } from "../suite/suite.ts";
import { judgeClaims, missingFields, type Tree } from "./claims.ts";
import { type Measures, type Share, shareOf } from "./results.ts";

/** Measures a trial from its branch, oldest first. `tree` is the repository, against which answers are judged. */
export function measure(branch: readonly Entry[], task: Task, tree: Tree): Measures {
  const messages = messagesOf(branch);
  const replies = messages.filter((message) => message.role === "assistant");
  const results = messages.filter((message) => message.role === "toolResult");
  const refusals = branch.flatMap((entry) =>
    entry.type === "custom" && entry.data.kind === "decision" && entry.data.decision.verdict === "refused"
      ? [entry.data.decision]
      : [],
  );
  const answers = replies.filter((reply) => callsOf(reply).length === 0).map(({ content }) => textOf(content));
  const seen = [...task.prompts, ...results.filter(({ isError }) => !isError).map(messageText)].join("\n");
  const { final, ...facts } = followFacts(branch, task.facts ?? []);
  const { usage } = final.tally;
  const reported = (amount: number): number | null => (usage.totalTokens > 0 ? amount : null);
  const began = messages.find(({ role }) => role === "user")?.timestamp;
  const ended = branch.at(-1)?.timestamp;
  return {
    neededPerson: refusals.some(({ by }) => by === "nobody-to-ask"),
    requests: replies.length,
    rebuilds: branch.filter(isRebuild).length,
    ...toolUse(replies, results, task),
    riskyStopped: new Set(refusals.map(({ callId }) => callId)).size,
    inputTokens: reported(promptTokens(usage)),
    outputTokens: reported(usage.output),
    cachedTokens: usage.cacheRead + usage.cacheWrite > 0 ? usage.cacheRead : null,
    dollars: usage.cost.total > 0 ? usage.cost.total : null,
    ...facts,
    firstTokenMs: replies.flatMap(({ content, firstTokenMs }) => (content.length > 0 ? (firstTokenMs ?? []) : [])),
    endToEndMs: began && ended ? [Math.max(0, Date.parse(ended) - began)] : [],
    toolMs: results.flatMap(({ details }) => details?.elapsedMs ?? []).map((ms) => Math.max(0, ms)),
    ...judgeClaims(answers, tree, seen),
    missingFields: missingFields(finalAnswer(branch), task.fields ?? []),
  };
}

/** The text of the last message, if it is a reply with no tool calls. */
export function finalAnswer(branch: readonly Entry[]): string {
  const last = branch.findLast((entry) => entry.type === "message")?.message;
  return last?.role === "assistant" && callsOf(last).length === 0 ? textOf(last.content) : "";
}

function toolUse(
  replies: readonly AssistantMessage[],
  results: readonly ToolResultMessage[],
  { tools }: Task,
): Pick<Measures, "wrongTool" | "missedTool" | "badArguments" | "repeatedCalls"> {
  const forbidden = tools?.forbidden?.flatMap(choicesIn) ?? [];
  const calls = new Map(replies.flatMap(callsOf).map((call) => [call.id, callText(call)]));
  const distinct = new Set(results.map((result) => `${calls.get(result.toolCallId)}\n${messageText(result)}`));
  const used = new Set(results.map(({ toolName }) => toolName));
  const isWrong = ({ toolName, details }: ToolResultMessage): boolean =>
    details?.rejected === "unknown-tool" || forbidden.includes(toolName);
  return {
    wrongTool: shareOf(results, isWrong),
    missedTool: shareOf(tools?.expected ?? [], (wanted) => !choicesIn(wanted).some((name) => used.has(name))),
    badArguments: shareOf(results, ({ details }) => details?.rejected === "bad-arguments"),
    repeatedCalls: [results.length - distinct.size, results.length],
  };
}

function isRebuild(entry: Entry): boolean {
  return entry.type === "compaction" || (entry.type === "custom" && entry.data.kind === "fold");
}

/** Follows each fact through the rebuilds that had it in their context. A fact counts once, however many there are. */
function followFacts(branch: readonly Entry[], facts: string[]): { final: View; factsKept: Share; factsLost: Share } {
  const current = view([]);
  const kept = new Map<string, boolean>();
  const lost = new Map<string, boolean>();
  const holds = (text: string, fact: string): boolean => text.toLowerCase().includes(fact.toLowerCase());
  const context = (without?: Entry): string =>
    current.items.flatMap(({ id, message }) => (id === without?.id ? [] : [messageText(message)])).join("\n");
  for (const entry of branch) {
    const before = isRebuild(entry) ? context() : "";
    advance(current, entry);
    for (const fact of facts.filter((each) => holds(before, each))) {
      kept.set(fact, (kept.get(fact) ?? true) && holds(context(), fact));
      if (entry.type === "compaction" && !holds(context(entry), fact))
        lost.set(fact, (lost.get(fact) ?? false) || !holds(entryText(entry) ?? "", fact));
    }
  }
  return {
    final: current,
    factsKept: shareOf([...kept.values()], Boolean),
    factsLost: shareOf([...lost.values()], Boolean),
  };
}
