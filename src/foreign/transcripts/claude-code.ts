import { isDeepStrictEqual } from "node:util";
import type { LogRecord } from "../../log/records.ts";
import { syntheticReply, type ToolCall, textContent, textOf } from "../../model/messages.ts";
import type { Usage } from "../../model/usage.ts";
import { asCount, asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import { blocksOf, claudeCalls, inputContent, isLocalOutput, replyContent, sortInput } from "./claude-content.ts";
import { withoutLineNumbers } from "./claude-tools.ts";
import {
  addedDraft,
  compactionDraft,
  type ParsedTranscript,
  promptDraft,
  replyIn,
  resultOf,
  stepOf,
  type TranscriptStep,
  timeOf,
} from "./steps.ts";

// Claude Code's lines form a tree that branches for many reasons: a reply takes a line for each block, and hooks and
// parallel results hang beside them. So each line is assigned to a step. Among the steps, only a rewind branches.

/** `compacted` is the compaction that came right after it. Later lines may still name this step as their parent. */
type Node = TranscriptStep & { parent: Node | undefined; isSidechain: boolean; isCommand?: boolean; compacted?: Node };

/** Where a line stands: in which step, or before the first, and when it was written. */
type Position = { node: Node | undefined; at: number };

type Reading = {
  nodes: Node[];
  lines: Map<string, Position>;
  replies: Map<string, Node>;
  calls: Map<string, { node: Node; call: ToolCall }>;
  subagents: Set<string>;
  cacheSeconds?: number;
};

const HOUR = 3600;
const SOURCE = "from Claude Code";
/** These are written late, and name a parent that the conversation has long passed. */
const LATE_LINES: readonly unknown[] = ["api_error", "stop_hook_summary"];

export function isClaudeRecord({ type, uuid, message, parentUuid }: LogRecord): boolean {
  const isMessage = (type === "user" || type === "assistant") && message !== undefined;
  return typeof uuid === "string" && (isMessage || parentUuid !== undefined);
}

export function readClaudeCode(records: Iterable<LogRecord>): ParsedTranscript {
  const reading: Reading = { nodes: [], lines: new Map(), replies: new Map(), calls: new Map(), subagents: new Set() };
  const start: Position = { node: undefined, at: 0 };
  const tips = { main: start, sidechain: start };
  const about = { id: "", cwd: "" };
  for (const record of records) {
    const { uuid, type, parentUuid } = record;
    // A session that is resumed or compacted may write its lines a second time.
    if (typeof uuid !== "string" || reading.lines.has(uuid)) continue;
    const chain = record.isSidechain === true ? "sidechain" : "main";
    const tip = tips[chain];
    const isBoundary = record.subtype === "compact_boundary";
    const named = reading.lines.get(asString(isBoundary ? record.logicalParentUuid : parentUuid));
    const isRoot = parentUuid === null && !isBoundary && record.isCompactSummary !== true;
    const parent = LATE_LINES.includes(record.subtype) ? tip : isRoot ? start : (named ?? tip);
    const at = timeOf(record.timestamp) ?? Math.max(parent.at, tip.at);
    const from = { node: parent.node?.compacted ?? parent.node, at: parent.at || at };
    const position = { node: readLine(reading, record, from, at), at };
    reading.lines.set(uuid, position);
    if (type === "user" || type === "assistant" || isBoundary) tips[chain] = position;
    about.id = asString(record.sessionId) || about.id;
    about.cwd ||= asString(record.cwd);
  }

  const isSubagent = !tips.main.node && tips.sidechain.node !== undefined;
  const leaf = isSubagent ? tips.sidechain.node : tips.main.node;
  const active = new Set<Node>();
  for (let node = leaf?.compacted ?? leaf; node; node = node.parent) active.add(node);
  for (const node of reading.nodes) if (!active.has(node)) node.aside ??= node.isSidechain ? "subagent" : "discarded";
  return { agent: "claude-code", ...about, isSubagent, steps: reading.nodes, subagents: [...reading.subagents] };
}

/** Adds a line to the steps, and gives the step that it belongs to. */
function readLine(reading: Reading, record: LogRecord, from: Position, at: number): Node | undefined {
  const message = asRecord(record.message);
  const begin = (draft: Node["draft"]): Node => {
    const node = { ...stepOf(draft, at), parent: from.node, isSidechain: record.isSidechain === true };
    reading.nodes.push(node);
    return node;
  };
  if (record.subtype === "compact_boundary") {
    const metadata = asRecord(record.compactMetadata);
    const head = asRecord(metadata.preservedSegment).headUuid ?? asList(asRecord(metadata.preservedMessages).uuids)[0];
    const node = begin(compactionDraft("", asCount(metadata.preTokens)));
    node.keepsFrom = reading.lines.get(asString(head))?.node;
    if (from.node) from.node.compacted = node;
    return node;
  }
  if (record.isCompactSummary === true) {
    const node = from.node?.draft.type === "compaction" ? from.node : begin(compactionDraft("", 0));
    if (node.draft.type === "compaction") node.draft.summary = textOf(inputContent(blocksOf(message.content)));
    return node;
  }
  if (from.node?.isCommand && isLocalOutput(message.content ?? record.content)) from.node.aside = "discarded";

  switch (record.type) {
    case "assistant": {
      // Claude Code writes its own errors as replies of this model.
      if (message.model === "<synthetic>") return from.node;
      const responseId = asString(message.id ?? record.requestId ?? record.uuid);
      const about = { api: "claude-code", provider: "anthropic", model: asString(message.model), responseId };
      const node =
        reading.replies.get(responseId) ??
        begin({ type: "message", message: syntheticReply([], { ...about, timestamp: from.at }) });
      reading.replies.set(responseId, node);
      // Every line of a reply repeats its usage, with the output so far.
      const { own, others } = claudeCalls(asRecord(message.usage));
      addToReply(reading, node, message, own);
      for (const [index, { model, usage }] of others.entries()) {
        const call = { ...about, model: model || about.model, responseId: `${responseId} ${index}`, usage };
        const draft = { type: "message", message: syntheticReply([], call) } as const;
        const other = reading.replies.get(call.responseId) ?? begin(draft);
        reading.replies.set(call.responseId, Object.assign(other, { draft, aside: "subagent" }));
      }
      return node;
    }
    case "user": {
      const blocks = blocksOf(message.content);
      for (const block of blocks) if (block.type === "tool_result") addResult(reading, block, at);
      const { agentId } = asRecord(record.toolUseResult);
      if (typeof agentId === "string") reading.subagents.add(agentId);
      const input = inputContent(blocks.filter((block) => block.type !== "tool_result"));
      const { typed, added, isCommand } = sortInput(input, record.isMeta !== true);
      const node = typed.length > 0 ? begin(promptDraft(typed, at)) : from.node;
      if (node && isCommand) node.isCommand = true;
      if (added.length > 0) node?.extras.push(addedDraft(SOURCE, added));
      return node;
    }
    case "attachment":
      addAttachment(from.node, asRecord(record.attachment), at);
  }
  return from.node;
}

function addToReply(reading: Reading, node: Node, message: Fields, usage: Usage): void {
  const reply = replyIn(node);
  if (!reply) return;
  if (usage.totalTokens > 0) reply.usage = usage;
  // Only a request that writes to the cache shows which lifetime it asked for.
  if (usage.cacheWrite > 0) reading.cacheSeconds = usage.cacheWrite1h ? HOUR : undefined;
  reply.cacheSeconds = reading.cacheSeconds;
  if (message.stop_reason === "max_tokens") reply.stopReason = "length";
  for (const block of replyContent(blocksOf(message.content))) {
    // Some versions also repeat the blocks so far.
    if (reply.content.some((earlier) => isDeepStrictEqual(earlier, block))) continue;
    reply.content.push(block);
    if (block.type === "toolCall") reading.calls.set(block.id, { node, call: block });
  }
}

/** Puts a result with its call, wherever its line hangs in the tree. */
function addResult({ calls }: Reading, block: Fields, at: number): void {
  const id = asString(block.tool_use_id);
  const asked = calls.get(id);
  if (!asked) return;
  calls.delete(id);
  const { node, call } = asked;
  const given = inputContent(blocksOf(block.content));
  const content = call.name === "read" ? withoutLineNumbers(given) : given;
  node.results.push(resultOf(call, { content, isError: block.is_error === true }, at));
}

/** Keeps what the user sent in mid-turn or attached. The other kinds describe Claude Code's own tools and state. */
function addAttachment(node: Node | undefined, attachment: Fields, at: number): void {
  if (attachment.type === "queued_command") {
    const { typed, added } = sortInput(inputContent(blocksOf(attachment.prompt)), attachment.isMeta !== true);
    if (typed.length > 0) node?.extras.push(promptDraft(typed, at));
    if (added.length > 0) node?.extras.push(addedDraft(SOURCE, added));
  } else if (attachment.type === "file") {
    const text = asString(asRecord(asRecord(attachment.content).file).content);
    if (text) node?.extras.push(addedDraft(asString(attachment.filename), textContent(text)));
  }
}
