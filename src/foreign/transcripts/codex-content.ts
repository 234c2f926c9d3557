import { PLACEHOLDER } from "../../context/wording.ts";
import { type Content, textContent, textOf } from "../../model/messages.ts";
import { asList, asRecord, asString, type Fields } from "../../parse/fields.ts";

/** Codex's own set-up and doings. weft reads the instruction files itself, and the rest would mislead its model. */
const HOUSEKEEPING =
  /^\s*(# AGENTS\.md instructions|<(\w+_context|\w+[_ ]instructions|recommended_plugins|turn_aborted)[ >]|<\/?image\b[^>]*>\s*$)/;
/** Text that stands in a user's message, and that the user did not type to the model. */
const ADDED = /^\s*<(subagent_notification|skill|user_shell_command|user_action|hook_prompt)[ >]/;

/** A list of blocks, or a bare string. */
export function codexContent(content: unknown): Content {
  if (typeof content === "string") return textContent(content);
  return asList(content).flatMap((block): Content => {
    const { type, text, image_url: url } = asRecord(block);
    if (typeof text === "string") return textContent(text);
    const [start, mimeType] = /^data:(image\/[\w.+-]+);base64,/.exec(asString(url)) ?? [];
    if (start && mimeType) return [{ type: "image", mimeType, data: asString(url).slice(start.length) }];
    return textContent(PLACEHOLDER.notImported(asString(type)));
  });
}

/** Sorts a user's message into what they typed and what was added. */
export function sortMessage(content: Content): { typed: Content; added: Content } {
  const kept = content.filter((block) => block.type !== "text" || !HOUSEKEEPING.test(block.text));
  const added = kept.filter((block) => block.type === "text" && ADDED.test(block.text));
  return { typed: kept.filter((block) => !added.includes(block)), added };
}

/** What a compaction left in the context. Codex's summary is usually encrypted, and only the messages can be read. */
export function compactedText({ message, replacement_history: history }: Fields): string {
  const summary = asString(message).trim();
  const kept = asList(history)
    .map(asRecord)
    .flatMap(({ role, content }) => {
      if (role !== "user" && role !== "assistant") return [];
      const text = textOf(sortMessage(codexContent(content)).typed);
      return text && !(summary && text.includes(summary)) ? [`${role}: ${text}`] : [];
    });
  return [...kept, summary || PLACEHOLDER.summaryEncrypted].join("\n\n");
}
