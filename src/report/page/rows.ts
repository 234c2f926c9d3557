import { wholeLabel } from "../../context/calls.ts";
import { entryText } from "../../context/entry-text.ts";
import { blockTokens, type Item, itemOf } from "../../context/items.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import { callsOf, type ToolCall, textOf } from "../../model/messages.ts";
import { oneLine } from "../../text/strings.ts";
import { rebuildIn } from "../rebuild-text.ts";
import type { Kind, TranscriptRow } from "./types.ts";

const KIND_OF: Partial<Record<Item["kind"], Kind>> = {
  prompt: "user",
  untrusted: "user",
  reply: "reply",
  result: "result",
  shell: "result",
  checkpoint: "checkpoint",
};

/** A reply's label starts with any call of this size, since that is what the reply costs. */
const LARGE_CALL_TOKENS = 1000;

/** A row for each entry that a model can be shown, and for each rebuild. Its size is for now an estimate. */
export function transcriptRows(branch: readonly Entry[], workspace: string): TranscriptRow[] {
  const brief = (label: string): string =>
    workspace.length > 1 ? label.replaceAll(`${workspace}/`, "").replaceAll(`cd ${workspace} && `, "") : label;
  // The workspace is taken out before the label is cut, so that the cut does not fall on the file's name.
  const labelOf = (call: ToolCall): string => oneLine(brief(wholeLabel(call)), 100);
  const rows: TranscriptRow[] = [];
  let calls: ToolCall[] = [];
  let request = 0;
  let rebuild = 0;
  for (const entry of branch) {
    const { id } = entry;
    const event = rebuildIn(entry, false);
    if (event)
      rows.push({ id: `before ${id}`, kind: "event", label: event, text: event, tokens: 0, rebuild: rebuild++ });
    const reply = replyOf(entry);
    const message = entry.type === "message" ? entry.message : undefined;
    const answered = message?.role === "toolResult" ? calls.find((call) => call.id === message.toolCallId) : undefined;
    const item = itemOf(entry, answered);
    const text = entryText(entry) ?? "";
    const tokens = item?.tokens ?? 0;
    if (reply) {
      calls = callsOf(reply);
      const ending = { error: "failed: ", aborted: "cancelled: ", length: "cut off: ", stop: "", toolUse: "" };
      const words = brief(textOf(reply.content).trim());
      const named = words ? calls.filter((call) => blockTokens(call) >= LARGE_CALL_TOKENS) : calls;
      const said = [...named.map(labelOf), words].filter(Boolean).join("; ") || reply.errorMessage || "nothing said";
      const label = oneLine(ending[reply.stopReason] + said, 160);
      rows.push({
        id,
        kind: "reply",
        label,
        text: text || (reply.errorMessage ?? ""),
        tokens: reply.usage.output || tokens,
        request: ++request,
      });
    } else if (item) {
      const label = item.kind === "prompt" ? oneLine(text, 160) : answered ? labelOf(answered) : brief(item.label);
      rows.push({ id, kind: KIND_OF[item.kind] ?? "notice", label, text, tokens });
    }
  }
  return rows;
}
