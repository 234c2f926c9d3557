import { LAYERS, type Layer, type PartStatus, type PromptPart, type SavedPrompt } from "../log/facts.ts";
import type { Omission, ToolSchema } from "../model/provider.ts";
import { estimateTokens } from "./tokens/estimate.ts";

/** One block of a request, or one thing that was left out of it. */
export type Part = {
  layer: Layer;
  source: string;
  tokens: number;
  status: PartStatus;
  reason: string;
  /** It is left out as the user would expect. */
  harmless?: true;
  /** The entry that it comes from, for `recall`, `/pin` and `/drop`. */
  id?: string;
};

/** The saved prompt in the form that is sent: the system text and the tools. */
export type Prompt = Readonly<{
  id: string;
  saved: SavedPrompt;
  system: string;
  tools: ToolSchema[];
  parts: Part[];
  tokens: number;
}>;

/** The source of the role when the user has not replaced it. */
export const DEFAULT_ROLE = "weft's role";

export function skippedPart(layer: PromptPart["layer"], source: string, reason: string): PromptPart {
  return { layer, source, text: "", status: "skipped", reason };
}

/** The tokens of the wrapping around a tool's schema, and of the gap after a part of the system text. */
const OVERHEAD = { tool: 6, part: 1 };

/** What is `omitted` for the model in use is not sent, and is listed as skipped. */
export function promptOf(id: string, saved: SavedPrompt, omitted: readonly Omission[] = []): Prompt {
  const ordered = saved.parts.toSorted((a, b) => LAYERS.indexOf(a.layer) - LAYERS.indexOf(b.layer));
  const tools: ToolSchema[] = [];
  const parts: Part[] = [];
  for (const { source, ...tool } of saved.tools) {
    if (omitted.some(({ kind, name }) => kind === "tool" && name === tool.name)) continue;
    tools.push(tool);
    const tokens = estimateTokens(JSON.stringify(tool)) + OVERHEAD.tool;
    parts.push({ layer: "tools", source: tool.name, tokens, status: "included", reason: source });
  }
  for (const { text, ...part } of ordered)
    parts.push({ ...part, tokens: text ? estimateTokens(text) + OVERHEAD.part : 0 });
  for (const { kind, name: source, reason } of omitted) {
    // An image is explained with the message that holds it.
    if (kind !== "images")
      parts.push({ layer: kind === "tool" ? "tools" : "history", source, tokens: 0, status: "skipped", reason });
  }
  const system = ordered.flatMap((part) => part.text || []).join("\n\n");
  return { id, saved, system, tools, parts, tokens: parts.reduce((sum, part) => sum + part.tokens, 0) };
}

export type PromptChange = { source: string; change: "added" | "changed" | "removed"; text: string };

/** What the model would see differently, in the order of the request. */
export function promptChanges(before: SavedPrompt, after: SavedPrompt): PromptChange[] {
  const [old, current] = [textsOf(before), textsOf(after)];
  const changes: PromptChange[] = [];
  for (const [source, text] of current) {
    if (old.get(source) !== text) changes.push({ source, change: old.has(source) ? "changed" : "added", text });
  }
  for (const source of old.keys()) if (!current.has(source)) changes.push({ source, change: "removed", text: "" });
  return changes;
}

function textsOf({ tools, parts }: SavedPrompt): Map<string, string> {
  return new Map([
    ...tools.map(
      ({ name, description, parameters }) =>
        [`tool ${name}`, JSON.stringify({ name, description, parameters })] as const,
    ),
    ...parts.filter((part) => part.text).map((part) => [part.source, part.text] as const),
  ]);
}
