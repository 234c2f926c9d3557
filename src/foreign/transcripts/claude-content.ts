import { PLACEHOLDER } from "../../context/wording.ts";
import { type AssistantMessage, type Content, textContent } from "../../model/messages.ts";
import { NO_PRICES, priceUsage, type Usage } from "../../model/usage.ts";
import { asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import { claudeCall } from "./claude-tools.ts";
import { tokenCount } from "./steps.ts";

/** Claude Code's word on its own doings, which would mislead a model in weft. */
const HOUSEKEEPING = /^\s*(<local-command-|Caveat: The messages below were generated|\[Request interrupted by user)/;
/** Text that stands in a user's message, and that the user did not type to the model. */
const ADDED =
  /^\s*<(task-notification|system-reminder|ide_\w+|bash-(?:input|stdout|stderr)|user-memory-input|[\w-]+-hook)>/;
const COMMAND = /^\s*<command-(?:name|message)>/;

/** A message's blocks. Its content may also be a bare string. */
export function blocksOf(content: unknown): Fields[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : asList(content).map(asRecord);
}

export function inputContent(blocks: readonly Fields[]): Content {
  return blocks.flatMap(({ type, text, source }): Content => {
    if (type === "text") return textContent(asString(text));
    const { data, media_type: mimeType } = asRecord(source);
    if (type === "image" && typeof data === "string" && typeof mimeType === "string") return [{ type, data, mimeType }];
    return textContent(PLACEHOLDER.notImported(asString(type)));
  });
}

/** Sorts a user's message into what they typed and what was added. A slash command is given as it was typed. */
export function sortInput(content: Content, byUser: boolean): { typed: Content; added: Content; isCommand: boolean } {
  const typed: Content = [];
  const added: Content = [];
  let isCommand = false;
  for (const block of content) {
    const text = block.type === "text" ? block.text : undefined;
    if (text !== undefined && (HOUSEKEEPING.test(text) || !text.trim())) continue;
    if (!byUser || (text && isAdded(text))) added.push(block);
    else if (text && COMMAND.test(text)) {
      isCommand = true;
      typed.push(...textContent(typedCommand(text)));
    } else typed.push(block);
  }
  return { typed, added, isCommand };
}

/** A reminder may be put in front of the user's words in one block, which then still counts as theirs. */
function isAdded(text: string): boolean {
  const tag = ADDED.exec(text)?.[1];
  return tag !== undefined && (tag !== "system-reminder" || text.trimEnd().endsWith("</system-reminder>"));
}

function typedCommand(text: string): string {
  const name = /<command-name>\/?([^<]*)</.exec(text)?.[1] ?? /<command-message>(\S*?)[\s<]/.exec(text)?.[1] ?? "";
  return `/${name} ${/<command-args>(.*)<\/command-args>/s.exec(text)?.[1] ?? ""}`.trim();
}

/** Whether this is the output of a command, such as `/model`, that Claude Code answered without the model. */
export function isLocalOutput(content: unknown): boolean {
  return asString(blocksOf(content)[0]?.text).trimStart().startsWith("<local-command-std");
}

/** Signatures are left behind, since only the conversation that they were made in accepts them. */
export function replyContent(blocks: readonly Fields[]): AssistantMessage["content"] {
  return blocks.flatMap(({ type, text, thinking, id, name, input }): AssistantMessage["content"] => {
    if (type === "text") return [{ type, text: asString(text) }];
    if (type === "thinking" && thinking) return [{ type, thinking: asString(thinking) }];
    if (type !== "tool_use") return [];
    return [{ type: "toolCall", id: asString(id), ...claudeCall(asString(name), asRecord(input)) }];
  });
}

/**
 * The model calls behind one reply, its own first. There are more when the server consulted an advisor or compacted in
 * the middle. The reported totals leave those out, and add up the model's own calls before and after them.
 */
export function claudeCalls(reported: Fields): { own: Usage; others: { model: string; usage: Usage }[] } {
  const total = claudeUsage(reported);
  const calls = asList(reported.iterations)
    .map(asRecord)
    .map((call) => ({ isOwn: call.type === "message", model: asString(call.model), usage: claudeUsage(call) }));
  const own = calls.filter(({ isOwn }) => isOwn);
  const addsUp = own.reduce((sum, { usage }) => sum + usage.totalTokens, 0) === total.totalTokens;
  const [first, ...later] = addsUp ? own : [];
  const apart = own.length > 0 ? calls.filter(({ isOwn }) => !isOwn) : [];
  return { own: first?.usage ?? total, others: [...apart, ...later] };
}

function claudeUsage(usage: Fields): Usage {
  const cacheWrite1h = tokenCount(asRecord(usage.cache_creation).ephemeral_1h_input_tokens);
  const counts = {
    input: tokenCount(usage.input_tokens),
    output: tokenCount(usage.output_tokens),
    cacheRead: tokenCount(usage.cache_read_input_tokens),
    cacheWrite: tokenCount(usage.cache_creation_input_tokens),
  };
  return priceUsage({ ...counts, ...(cacheWrite1h > 0 && { cacheWrite1h }) }, NO_PRICES);
}
