import { PROBE } from "../context/wording.ts";
import { type AssistantMessage, callsOf, type Message, textContent, textOf } from "../model/messages.ts";
import type { Model } from "../model/model.ts";
import type { Provider, Request } from "../model/provider.ts";
import { addUsage, type Dollars, NO_USAGE, priceUsage, promptTokens, type Usage } from "../model/usage.ts";
import { counted, grouped } from "../text/strings.ts";

// Three small requests that try what weft relies on: a call, its result, and the same history after a rebuild.

export const PROBE_REQUESTS = 3;

/** Some models cache no prompt under 4,096 tokens. Each line has about ten. */
const PADDING_LINES = 500;
const MOST_PROMPT_TOKENS = 8000;
const MOST_OUTPUT_TOKENS = 3072;

const PROBES = ["streaming", "tool call", "cache hit", "reasoning across a rebuild"] as const;

export type Verdict = { name: (typeof PROBES)[number]; status: "ok" | "failed" | "untested"; detail: string };

/** `notes` are the retries and adjustments that the requests needed. */
export type ProbeReport = { api?: string; verdicts: Verdict[]; notes: string[]; usage: Usage };

/** What the requests cost if nothing is cached, with short replies and with the longest allowed. */
export function probeCost({ prices }: Model): { likely: Dollars; most: Dollars } {
  const cost = (cacheWrite: number, output: number): Dollars =>
    PROBE_REQUESTS * priceUsage({ input: 0, output, cacheRead: 0, cacheWrite }, prices).cost.total;
  return { likely: cost(PADDING_LINES * 10, 200), most: cost(MOST_PROMPT_TOKENS, MOST_OUTPUT_TOKENS) };
}

type Answer = { message: AssistantMessage; pieces: number } | { problem: string };

export async function probe(provider: Provider, signal: AbortSignal): Promise<ProbeReport> {
  const report: ProbeReport = { verdicts: [], notes: [], usage: NO_USAGE };
  const judge = (name: Verdict["name"], status: Verdict["status"], detail: string): void =>
    void report.verdicts.push({ name, status, detail });
  const ask = asker(provider, signal, report);
  const user = (text: string): Message => ({ role: "user", content: textContent(text), timestamp: 0 });

  const question = user(PROBE.question);
  const first = await ask([question], 0);
  if ("problem" in first) {
    for (const name of PROBES)
      judge(name, name === "streaming" ? "failed" : "untested", name === "streaming" ? first.problem : "");
    return report;
  }
  report.api = first.message.api;
  const calls = callsOf(first.message);
  const results = calls.map(({ id: toolCallId, name: toolName }): Message => {
    return {
      role: "toolResult",
      toolCallId,
      toolName,
      content: textContent(PROBE.result),
      isError: false,
      timestamp: 0,
    };
  });
  const exchange = [first.message, ...(calls.length > 0 ? results : [user(PROBE.result)])];
  const second = await ask([question, ...exchange], 0);
  const third = await ask([user(PROBE.rebuilt), ...exchange], exchange.length + 1);

  const pieces = Math.max(...[first, second, third].map((answer) => ("pieces" in answer ? answer.pieces : 0)));
  judge("streaming", pieces > 1 ? "ok" : "failed", `a reply came in ${counted(pieces, "piece")}`);
  judge("tool call", ...toolVerdict(first.message, second));
  judge("cache hit", ...cacheVerdict([second, third]));
  judge("reasoning across a rebuild", ...rebuildVerdict(first.message, third));
  return report;
}

/** Gives the function that sends one request, and adds its usage and notes to `report`. */
function asker(
  provider: Provider,
  signal: AbortSignal,
  report: ProbeReport,
): (messages: Message[], staleMessages: number) => Promise<Answer> {
  // The time keeps an earlier check's cache from being counted.
  const cacheKey = `check-${Date.now()}`;
  const lines = Math.min(PADDING_LINES, Math.floor(provider.model.contextWindow / 30));
  const fixed: Omit<Request, "messages" | "staleMessages"> = {
    system: PROBE.system(cacheKey, lines),
    tools: [PROBE.tool],
    maxOutputTokens: Math.min(MOST_OUTPUT_TOKENS, provider.model.maxOutputTokens),
    thinking: "low",
    purpose: "turn",
    cacheKey,
  };
  return async (messages, staleMessages) => {
    let pieces = 0;
    const reply = await provider.complete(
      { ...fixed, messages, staleMessages },
      {
        signal,
        onProgress(progress): void {
          if (progress.type === "text" || progress.type === "thinking") pieces++;
          else if (progress.type === "retry") report.notes.push(`Tried again: ${progress.reason}.`);
          else if (progress.type === "notice") report.notes.push(progress.text);
        },
      },
    );
    signal.throwIfAborted();
    report.usage = addUsage(report.usage, reply.discarded ?? NO_USAGE);
    if ("failure" in reply) return { problem: reply.failure.message };
    report.usage = addUsage(report.usage, reply.message.usage);
    report.notes.push(...(reply.omitted ?? []).map(({ name, reason }) => `Left out ${name}: ${reason}.`));
    return { message: reply.message, pieces };
  };
}

type Judgement = [Verdict["status"], string];

function toolVerdict(first: AssistantMessage, second: Answer): Judgement {
  const [call] = callsOf(first);
  if (!call) return ["failed", `the model made no call (it stopped with "${first.stopReason}")`];
  if (call.fault || call.name !== PROBE.tool.name || call.arguments.number === undefined)
    return ["failed", call.fault ?? "the call did not fit the tool"];
  if ("problem" in second) return ["failed", second.problem];
  const used = textOf(second.message.content).toLowerCase().includes(PROBE.result);
  return used ? ["ok", "called, and its result was used"] : ["failed", "called, but the answer ignored its result"];
}

function cacheVerdict(answers: readonly Answer[]): Judgement {
  const usages = answers.flatMap((answer) => ("message" in answer ? [answer.message.usage] : []));
  const hit = usages.find(({ cacheRead }) => cacheRead > 0);
  if (hit) return ["ok", `${grouped(hit.cacheRead)} of ${grouped(promptTokens(hit))} tokens`];
  if (!usages.some(({ totalTokens }) => totalTokens > 0)) return ["untested", "no usage was reported"];
  return ["failed", "no cached tokens were reported; some providers do not promise a hit"];
}

function rebuildVerdict(first: AssistantMessage, third: Answer): Judgement {
  if ("problem" in third) return ["failed", third.problem];
  const reasoned = first.content.some(
    (block) => block.type === "thinking" || (block.type === "toolCall" && block.thoughtSignature),
  );
  return reasoned ? ["ok", "the changed history was accepted"] : ["untested", "the model did not reason"];
}
