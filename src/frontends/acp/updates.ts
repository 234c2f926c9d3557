import type * as acp from "@agentclientprotocol/sdk";
import { parsePatch } from "diff";
import type { LiveSession } from "../../app/session/session.ts";
import { budget } from "../../context/budget.ts";
import { callLabel } from "../../context/calls.ts";
import type { Entry } from "../../log/entries.ts";
import { type Content, type ToolCall, type ToolResultMessage, textOf } from "../../model/messages.ts";
import type { Editor } from "./editor.ts";
import { codeBlock, textPart } from "./markdown.ts";

// What a session holds, as the protocol shows it. A running turn and a replayed one look the same.

/** The log does not hold a call's intent, so a replay goes by the tool's name. */
const KINDS = new Map<string, acp.ToolKind>([
  ["read", "read"],
  ["search", "search"],
  ["bash", "execute"],
  ...["edit", "write", "apply_patch"].map((name): [string, acp.ToolKind] => [name, "edit"]),
  ...["recall", "note", "memory"].map((name): [string, acp.ToolKind] => [name, "think"]),
]);

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

export function chunk(sessionUpdate: Chunk, text: string): acp.SessionUpdate {
  return { sessionUpdate, content: { type: "text", text } };
}

export function callStart(call: ToolCall, shown: Partial<acp.ToolCall> = {}): acp.SessionUpdate {
  const kind = KINDS.get(call.name) ?? "other";
  const own = { toolCallId: call.id, title: callLabel(call), kind, rawInput: call.arguments };
  return { sessionUpdate: "tool_call", status: "pending", ...own, ...shown };
}

export function callEnd(result: ToolResultMessage, { pathOf }: Editor): acp.SessionUpdate {
  const { toolCallId, isError, content, details } = result;
  const hunks = hunksIn(details?.diff ?? "").map((hunk) => ({ ...hunk, path: pathOf(hunk.path) }));
  const locations = hunks.length
    ? hunks.map(({ path, line }) => ({ path, line }))
    : details?.files?.map(({ path }) => ({ path: pathOf(path) }));
  const diffs = hunks.map(({ line: _, ...diff }): acp.ToolCallContent => ({ type: "diff", ...diff }));
  const images = content.flatMap((block): acp.ToolCallContent[] =>
    block.type === "image" ? [{ type: "content", content: block }] : [],
  );
  return {
    sessionUpdate: "tool_call_update",
    toolCallId,
    status: isError ? "failed" : "completed",
    content: diffs.length > 0 ? diffs : [textPart(codeBlock(textOf(content))), ...images],
    locations,
  };
}

/** The changed passages, from the diff in the log: the files themselves may have moved on. */
function hunksIn(diff: string): (acp.Diff & { line: number })[] {
  return parsePatch(diff).flatMap(({ oldFileName = "", newFileName = "", hunks }) => {
    const path = (newFileName === "/dev/null" ? oldFileName : newFileName).slice("a/".length);
    return hunks.map(({ lines, newStart }) => {
      const side = (mark: string): string =>
        lines
          .map((line, index) => {
            if (line[0] !== " " && line[0] !== mark) return "";
            return line.slice(1) + (lines[index + 1]?.startsWith("\\") ? "" : "\n");
          })
          .join("");
      const oldText = oldFileName === "/dev/null" ? null : side("-");
      return { path, oldText, newText: side("+"), line: Math.max(1, newStart) };
    });
  });
}

/** The checklist in the notes. The first open item is taken to be the one in hand. */
export function planUpdate(notes: string): acp.SessionUpdate {
  const items = [...notes.matchAll(/^[ \t]*(?:[-*+]|\d+[.)]) \[(.)\] +(.+)/gm)];
  const inHand = items.find(([, mark]) => mark?.toLowerCase() !== "x");
  const entries = items.map((item): acp.PlanEntry => {
    const [, mark, content = ""] = item;
    const status = mark?.toLowerCase() === "x" ? "completed" : item === inHand ? "in_progress" : "pending";
    return { content, priority: "medium", status };
  });
  return { sessionUpdate: "plan", entries };
}

export function usageUpdate({ view, setup }: LiveSession): acp.SessionUpdate {
  const { used, window } = budget(view, setup);
  const amount = view.tally.usage.cost.total;
  return {
    sessionUpdate: "usage_update",
    used,
    size: window,
    cost: amount > 0 ? { amount, currency: "USD" } : undefined,
  };
}

/** Sends the whole active branch, what compaction took from the model too. */
export function replay(session: LiveSession, editor: Editor): void {
  const answered = new Set<string>();
  const updates: acp.SessionUpdate[][] = [];
  for (const entry of session.log.history()) {
    if (entry.type === "message" && entry.message.role === "toolResult") answered.add(entry.message.toolCallId);
    // A call with no result is still running, or died with its process.
    const statusOf = ({ id }: ToolCall): acp.ToolCallStatus =>
      answered.has(id) || session.busy ? "pending" : "failed";
    updates.push(updatesFor(entry, editor, statusOf));
  }
  for (const update of updates.reverse().flat()) editor.send(update);
  if (session.view.tally.notes) editor.send(planUpdate(session.view.tally.notes));
  editor.send(usageUpdate(session));
}

function updatesFor(
  entry: Entry,
  editor: Editor,
  statusOf: (call: ToolCall) => acp.ToolCallStatus,
): acp.SessionUpdate[] {
  const said = (content: Content): acp.SessionUpdate[] =>
    content.map((block) =>
      block.type === "text"
        ? chunk("user_message_chunk", block.text)
        : { sessionUpdate: "user_message_chunk", content: block },
    );
  if (entry.type === "custom_message") {
    const { details, content } = entry;
    if (details?.kind === "attachment") return [chunk("user_message_chunk", ` @${details.source} `)];
    return details?.kind === "untrusted" ? said(content) : [];
  }
  if (entry.type !== "message") return [];
  const { message } = entry;
  switch (message.role) {
    case "user":
      return said(message.content);
    case "bashExecution":
      return [chunk("user_message_chunk", codeBlock(`$ ${message.command}\n${message.output}`))];
    case "toolResult":
      return [callEnd(message, editor)];
    case "assistant":
      return message.content.flatMap((block) => {
        if (block.type === "toolCall") return [callStart(block, { status: statusOf(block) })];
        if (block.type === "text") return [chunk("agent_message_chunk", block.text)];
        return block.redacted || !block.thinking ? [] : [chunk("agent_thought_chunk", block.thinking)];
      });
  }
}
