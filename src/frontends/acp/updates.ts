import type * as acp from "@agentclientprotocol/sdk";
import { parsePatch } from "diff";
import { setupFor } from "../../app/session/profile.ts";
import type { Runtime } from "../../app/session/runtime.ts";
import { budget } from "../../context/budget.ts";
import { imagesOf, type ToolResultMessage, textOf } from "../../model/messages.ts";
import type { Editor } from "./editor.ts";
import { codeBlock, textPart } from "./markdown.ts";

// A session's state and its calls, as the protocol shows them.

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

export function chunk(sessionUpdate: Chunk, text: string): acp.SessionUpdate {
  return { sessionUpdate, content: { type: "text", text } };
}

export function callEnd(result: ToolResultMessage, { pathOf }: Editor): acp.SessionUpdate {
  const { toolCallId, isError, content, details } = result;
  const hunks = hunksIn(details?.diff ?? "").map((hunk) => ({ ...hunk, path: pathOf(hunk.path) }));
  const locations = hunks.length
    ? hunks.map(({ path, line }) => ({ path, line }))
    : details?.files?.map(({ path }) => ({ path: pathOf(path) }));
  const diffs = hunks.map(({ line: _, ...diff }): acp.ToolCallContent => ({ type: "diff", ...diff }));
  const images = imagesOf(content).map((image): acp.ToolCallContent => ({ type: "content", content: image }));
  return {
    sessionUpdate: "tool_call_update",
    toolCallId,
    status: isError ? "failed" : "completed",
    content: diffs.length > 0 ? diffs : [textPart(codeBlock(textOf(content))), ...images],
    locations,
  };
}

/** The changed passages, from the diff in the log, since the files may have changed again. */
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

/** The checklist in the notes. The first open item is taken to be in progress. */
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

export function usageUpdate({ journal: { view }, profile }: Pick<Runtime, "journal" | "profile">): acp.SessionUpdate {
  const { used, window } = budget(view, setupFor(profile()));
  const amount = view.tally.usage.cost.total;
  // The protocol cannot say that a plan's dollars are notional.
  const cost = amount > 0 && !profile().model.model.planUsageUrl ? { amount, currency: "USD" } : undefined;
  return { sessionUpdate: "usage_update", used, size: window, cost };
}
