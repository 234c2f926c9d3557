import { join } from "node:path";
import { estimateTokens } from "../../src/context/tokens/estimate.ts";
import { NO_USAGE, priceUsage } from "../../src/model/usage.ts";
import { code } from "./agent.ts";
import { put, scratch } from "./scratch.ts";

export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
export const PI_PROMPT = 2000;

/**
 * Writes a session as pi would, with no prompt saved. Its model counts `scale` tokens for each estimated one, and its
 * cache holds the last request for five minutes.
 */
export function piRecording({ scale = 1.2, prices = PRICES, model = "claude-sonnet-4-5" } = {}) {
  let now = Date.UTC(2025, 0, 1);
  const lines: object[] = [{ type: "session", version: 3, id: "recorded", timestamp: new Date(now), cwd: "/project" }];
  const sizes = new Map<string, number>();
  const totals = { cost: 0, requests: 0 };
  let cached = 0;

  function add(entry: object, text = "") {
    const [id, parentId] = [`e${lines.length}`, lines.length > 1 ? `e${lines.length - 1}` : null];
    lines.push({ ...entry, id, parentId, timestamp: new Date(now) });
    sizes.set(id, estimateTokens(text) + 6);
    return id;
  }

  function reply(content: object[], text: string) {
    now += 5000;
    const size = Math.round(PI_PROMPT + scale * [...sizes.values()].reduce((a, b) => a + b));
    const output = Math.round(scale * estimateTokens(text));
    const usage = priceUsage({ input: 1, output, cacheRead: cached, cacheWrite: size - cached - 1 }, prices);
    cached = size - 1;
    totals.cost += usage.cost.total;
    totals.requests++;
    const about = { api: "anthropic-messages", provider: "anthropic", model, stopReason: "stop", timestamp: now };
    add({ type: "message", message: { role: "assistant", content, usage, ...about } }, text);
  }

  const recording = {
    totals,
    prompt: (text: string) => add({ type: "message", message: { role: "user", content: text, timestamp: now } }, text),
    answer(text: string, thinking = "") {
      reply([...(thinking ? [{ type: "thinking", thinking }] : []), { type: "text", text }], thinking + text);
    },
    call(name: string, args: object, text: string) {
      const toolCallId = `call${lines.length}`;
      reply([{ type: "toolCall", id: toolCallId, name, arguments: args }], name + JSON.stringify(args));
      const result = { toolCallId, toolName: name, content: [{ type: "text", text }], isError: false, timestamp: now };
      add({ type: "message", message: { role: "toolResult", ...result } }, `<data>\n${text}\n</data>`);
    },
    cancel() {
      const about = { api: "anthropic-messages", provider: "anthropic", model, stopReason: "aborted", timestamp: now };
      add({ type: "message", message: { role: "assistant", content: [], usage: NO_USAGE, ...about } });
    },
    /** A turn of four entries that reads one file. */
    turn(number: number, fileLines: number) {
      const id = recording.prompt(`Look at part ${number} and say what it exports.`);
      recording.call("read", { path: `part${number}.ts` }, code(`part${number}`, fileLines));
      recording.answer(`Part ${number} exports its items.`);
      return id;
    },
    think: (thinkingLevel: string) => add({ type: "thinking_level_change", thinkingLevel }),
    pause(minutes: number) {
      now += minutes * 60_000;
    },
    /** The provider loses its cache, after this long a pause. */
    loseCache(minutes = 0) {
      now += minutes * 60_000;
      cached = 0;
    },
    compact(summary: string, firstKeptEntryId: string) {
      for (const id of [...sizes.keys()].slice(0, [...sizes.keys()].indexOf(firstKeptEntryId))) sizes.delete(id);
      add({ type: "compaction", summary, firstKeptEntryId, tokensBefore: cached }, summary);
      cached = 0;
    },
    save() {
      const file = join(scratch(), "recorded.jsonl");
      put(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
      return file;
    },
  };
  return recording;
}
