import type { Notice } from "../log/entries.ts";
import type { Stop } from "../log/facts.ts";
import { textContent } from "../model/messages.ts";
import { asRecord, fromJson } from "../parse/fields.ts";
import type { View } from "./view.ts";
import { ANSWER } from "./wording.ts";

// A reply with no calls ends the turn, yet two kinds of it are no answer: an empty one, and a call written as text.

const MOST_RETRIES = 2;

/** How the chat templates of the open models start a call. A server with no parser for one passes it on as text. */
const CALL_MARKUP =
  /<(?:\w+:)?(?:tool_calls?|(?:start_)?function_calls?|tool_use|toolcall)>|<function[= ]|<invoke name=|\[TOOL_CALLS\]|<[|｜](?:tool[_▁]call|python_tag)|\bto=functions\./i;
/** Llama writes a whole reply as a Python list of calls, and Gemma and Gemini put one in a `tool_code` block. */
const PYTHON_CALL = /^\[?(\w+)\(\w+=[\s\S]*\)\]?$|```tool_code\n(?:print\()?(?:\w+\.)?(\w+)\(/;
const CODE = /^ *(`{3,}|~{3,})[\s\S]*?^ *\1|`[^`\n]+`/gm;

/** Sends the model back if `text` is no answer, and ends the turn as a failure if that has not helped. */
export function rejectNonAnswer(view: View, text: string, tools: string[]): Omit<Notice, "kind"> | Stop | undefined {
  const tries = `${MOST_RETRIES + 1} times`;
  function retry(source: string, notice: string, message: string): Omit<Notice, "kind"> | Stop {
    const retries = view.tally.sentBack?.[source] ?? 0;
    return retries < MOST_RETRIES ? { source, content: textContent(notice) } : { reason: "error", message };
  }
  if (!text.trim()) {
    const message = `The model ended its turn with an empty reply, ${tries}. Reword the request, or choose another model.`;
    return retry("an empty reply", ANSWER.empty, message);
  }
  if (!isCallAsText(text, tools)) return undefined;
  const message =
    `The model wrote a tool call as text, ${tries}, so it was not run. The server may lack a tool parser for this ` +
    "model: start llama.cpp with --jinja, or vLLM with --enable-auto-tool-choice and --tool-call-parser.";
  return retry("a call written as text", ANSWER.callAsText, message);
}

/** Markup that is quoted as code, or that names none of `tools`, is only being talked about. */
function isCallAsText(text: string, tools: string[]): boolean {
  const unfenced = text.trim().replace(/^```\w*\n([\s\S]*)\n```$/, "$1");
  const name = nameInJsonCall(fromJson(unfenced));
  if (tools.some((tool) => tool === name)) return true;
  if (PYTHON_CALL.exec(text.trim())?.some((part) => tools.includes(part))) return true;
  const prose = text.replace(CODE, "");
  const start = prose.search(CALL_MARKUP);
  // In a call, the name follows a delimiter. In a sentence, it follows a space.
  const names = start < 0 ? [] : (prose.slice(start, start + 200).match(/(?<=[=">[\].:\n])[\w-]+/g) ?? []);
  return names.some((word) => tools.includes(word));
}

/** The call may be alone, the first of a list, or wrapped as OpenAI's API has it. */
function nameInJsonCall(json: unknown): unknown {
  const first = asRecord([asRecord(json).tool_calls ?? json].flat()[0]);
  const call = asRecord(first.function ?? first);
  return (call.arguments ?? call.parameters ?? call.args ?? call.input) === undefined
    ? undefined
    : (call.name ?? call.tool);
}
