import { callLabel } from "../../context/calls.ts";
import { entryText } from "../../context/entry-text.ts";
import { blockTokens, type Item, itemOf } from "../../context/items.ts";
import { type Entry, type Header, promptContent, replyOf } from "../../log/entries.ts";
import { type AssistantMessage, authorOf, callsOf, type ToolCall, textOf } from "../../model/messages.ts";
import { type Model, modelName } from "../../model/model.ts";
import { addUsage, NO_PRICES, NO_USAGE, promptTokens, type Usage } from "../../model/usage.ts";
import { memoize } from "../../text/memoize.ts";
import { oneLine } from "../../text/strings.ts";
import { cacheMiss } from "../cache-miss.ts";
import { blockText, type RequestBlock, requestBlocks, sharedBlocks } from "../difference.ts";
import { calibrated, calibration, pastRequests, usageOf } from "../past.ts";
import { cacheMissText, rebuildIn } from "../rebuild-text.ts";
import {
  CHARGES,
  KINDS,
  type Kind,
  keysOf,
  type PageData,
  type PagePiece,
  type PageRequest,
  type TranscriptRow,
} from "./types.ts";

const KIND_OF: Partial<Record<Item["kind"], Kind>> = {
  prompt: "user",
  untrusted: "user",
  reply: "reply",
  result: "result",
  shell: "result",
  checkpoint: "checkpoint",
};

const UNSAVED_NOTE =
  "This agent saves no prompt or tools, so their size is the gap between its reported usage and the estimate. Messages are shown in weft's form.";

/** `models` holds what is known of those that answered, by name. */
export function reportOf(header: Header, branch: readonly Entry[], models: ReadonlyMap<string, Model>): PageData {
  const fit = calibration(branch);
  const rows = transcript(branch, fit.scale, header.cwd);
  const rowOf = new Map(rows.map(({ id }, index) => [id, index]));
  const pieces: PagePiece[] = [];
  const known = new Map<string, number>();
  const steps: PageRequest[] = [];
  let previous: { blocks: RequestBlock[]; index: number } = { blocks: [], index: -1 };
  let missCost = 0;

  function pieceFor(block: RequestBlock): number {
    const text = blockText(block);
    const identity = `${block.key}\n${text}`;
    const found = known.get(identity);
    if (found !== undefined) return found;
    const row = rowOf.get(block.key);
    known.set(identity, pieces.length);
    return pieces.push({ ...pieceOf(block, text, rows[row ?? -1]), row }) - 1;
  }

  for (const request of pastRequests(branch)) {
    const { index, reply } = request;
    const { view, scale } = calibrated(request, fit);
    const blocks = requestBlocks(view);
    const keeps = sharedBlocks(previous.blocks, blocks);
    const model = modelName(authorOf(reply));
    const miss = cacheMiss(view.tally.cache, reply, models.get(model) ?? { prices: NO_PRICES });
    missCost += miss?.cost ?? 0;
    steps.push({
      keeps,
      adds: blocks.slice(keeps).map(pieceFor),
      scale: Number(scale.toFixed(5)),
      model,
      time: branch[index]?.timestamp ?? "",
      sizes: sizesOf(blocks, (block) => rows[rowOf.get(block.key) ?? -1]).map((size) => Math.round(size * scale)),
      ...chargesOf(reply.usage),
      rebuilds: branch.slice(previous.index + 1, index).flatMap((entry) => rebuildIn(entry) ?? []),
      miss: miss && cacheMissText(miss),
    });
    previous = { blocks, index };
  }

  const usage = branch.reduce((sum, entry) => addUsage(sum, usageOf(entry) ?? NO_USAGE), NO_USAGE);
  const name = branch.findLast((entry) => entry.type === "session_info")?.name;
  const used = new Set(
    steps.filter(({ tokens }) => promptTokens(usage) === 0 || tokens.some(Boolean)).map(({ model }) => model),
  );
  return {
    title: oneLine(name || rows.find(({ kind }) => kind === "user")?.text || "A session", 72),
    subtitle: [[...used].join(", "), header.cwd, header.timestamp.slice(0, 10), header.id.slice(0, 8)]
      .filter(Boolean)
      .join(" · "),
    notes: fit.unsavedPrompt > 0 ? [UNSAVED_NOTE] : [],
    prompts: branch.filter(promptContent).length,
    bill: { ...chargesOf(usage), missCost },
    rows,
    pieces,
    steps,
  };
}

function chargesOf(usage: Usage): Pick<PageRequest, "tokens" | "costs"> {
  const charges = keysOf(CHARGES);
  return { tokens: charges.map((key) => usage[key]), costs: charges.map((key) => Number(usage.cost[key].toFixed(7))) };
}

function transcript(branch: readonly Entry[], scale: number, workspace: string): TranscriptRow[] {
  const brief = (label: string): string =>
    workspace.length > 1 ? label.replaceAll(`${workspace}/`, "").replaceAll(`cd ${workspace} && `, "") : label;
  const rows: TranscriptRow[] = [];
  let calls: ToolCall[] = [];
  let request = 0;
  for (const entry of branch) {
    const { id } = entry;
    const event = rebuildIn(entry);
    if (event) rows.push({ id: `before ${id}`, kind: "event", label: event, text: event, tokens: 0 });
    const reply = replyOf(entry);
    const message = entry.type === "message" ? entry.message : undefined;
    const answered = message?.role === "toolResult" ? calls.find((call) => call.id === message.toolCallId) : undefined;
    const item = itemOf(entry, answered);
    const text = entryText(entry) ?? "";
    const tokens = Math.round((item?.tokens ?? 0) * scale);
    if (reply) {
      calls = callsOf(reply);
      const ending = { error: "failed: ", aborted: "cancelled: ", length: "cut off: ", stop: "", toolUse: "" };
      const said =
        textOf(reply.content).trim() || calls.map(callLabel).join("; ") || reply.errorMessage || "nothing said";
      const label = oneLine(ending[reply.stopReason] + brief(said), 160);
      rows.push({ id, kind: "reply", label, text: text || (reply.errorMessage ?? ""), tokens, request: ++request });
    } else if (item) {
      const label = item.kind === "prompt" ? oneLine(text, 160) : brief(item.label);
      rows.push({ id, kind: KIND_OF[item.kind] ?? "notice", label, text, tokens });
    }
  }
  return rows;
}

function kindOf({ part, content }: RequestBlock, row: TranscriptRow | undefined): Kind {
  if (typeof content === "string") return "prompt";
  if (part.layer === "checkpoint") return "checkpoint";
  return !row || row.kind === "event" ? "result" : row.kind;
}

function pieceOf(block: RequestBlock, text: string, row: TranscriptRow | undefined): PagePiece {
  const { layer, source, tokens, status, reason, id } = block.part;
  const at = row?.text ? text.indexOf(row.text) : -1;
  return {
    // What is the input of one request is history in the next.
    layer: layer === "input" ? "history" : layer,
    kind: kindOf(block, row),
    label: row?.label ?? source,
    tokens,
    folded: (id !== undefined && status === "clipped") || undefined,
    ...(row && at >= 0
      ? { quotes: true, before: text.slice(0, at), after: text.slice(at + row.text.length) }
      : { before: text || `[${reason}]` }),
  };
}

const callTokens = memoize((reply: AssistantMessage) =>
  callsOf(reply).reduce((sum, call) => sum + blockTokens(call), 0),
);

function sizesOf(blocks: readonly RequestBlock[], rowOf: (block: RequestBlock) => TranscriptRow | undefined): number[] {
  const sizes = new Map<Kind, number>();
  const add = (kind: Kind, tokens: number): unknown => sizes.set(kind, (sizes.get(kind) ?? 0) + tokens);
  for (const block of blocks) {
    const { content, part } = block;
    const inCalls = typeof content !== "string" && content.role === "assistant" ? callTokens(content) : 0;
    add("call", inCalls);
    add(kindOf(block, rowOf(block)), part.tokens - inCalls);
  }
  return keysOf(KINDS).map((kind) => sizes.get(kind) ?? 0);
}
