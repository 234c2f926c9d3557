import { budget, type Setup } from "../../../context/budget.ts";
import type { View } from "../../../context/view.ts";
import type { Layer } from "../../../log/facts.ts";
import type { Colour, Theme } from "./theme.ts";

export const LAYER_COLOURS = {
  tools: "layerTools",
  role: "layerPrompt",
  workspace: "layerPrompt",
  project: "layerPrompt",
  "instruction-files": "layerInstructions",
  instructions: "layerInstructions",
  checkpoint: "layerCheckpoint",
  history: "layerHistory",
  input: "layerHistory",
} as const satisfies Record<Layer, Colour>;

type GaugeSegment = { name: string; colour: Colour; tokens: number };

/** How full the window is, and with what, in the order that it is sent. */
type Gauge = { window: number; used: number; limit: number; shares: GaugeSegment[] };

export function gaugeOf(view: View, setup: Setup): Gauge {
  const { window, used, limit, tools, prompt, history, scale } = budget(view, setup);
  const sum = (parts: readonly { tokens: number }[] = []): number =>
    Math.round(scale * parts.reduce((total, { tokens }) => total + tokens, 0));
  const instructions = sum(view.prompt?.parts.filter(({ layer }) => LAYER_COLOURS[layer] === "layerInstructions"));
  const checkpoint = sum(view.items.filter(({ kind }) => kind === "checkpoint" || kind === "carried"));
  const shares: GaugeSegment[] = [
    { name: "tools", colour: "layerTools", tokens: tools },
    { name: "prompt", colour: "layerPrompt", tokens: prompt - instructions },
    { name: "instructions", colour: "layerInstructions", tokens: instructions },
    { name: "checkpoint", colour: "layerCheckpoint", tokens: checkpoint },
    { name: "history", colour: "layerHistory", tokens: history - checkpoint },
  ];
  return { window, used, limit, shares: shares.filter(({ tokens }) => tokens > 0) };
}

/** The filled length is rounded up. Each share gets one cell of it, largest first, and the rest go by size. */
export function gaugeBar({ window, used, shares }: Gauge, cells: number, theme: Theme): string {
  const filled = shares.length === 0 ? 0 : Math.min(cells, Math.ceil((cells * used) / window));
  const shown = shares
    .toSorted((a, b) => b.tokens - a.tokens)
    .slice(0, filled)
    .map((share) => ({ share, cells: 1 }));
  for (let left = filled - shown.length; left > 0; left--)
    shown.reduce((a, b) => (b.share.tokens / b.cells > a.share.tokens / a.cells ? b : a)).cells++;
  const bar = shares.map((share) =>
    theme.fg(share.colour, "━".repeat(shown.find((own) => own.share === share)?.cells ?? 0)),
  );
  return bar.join("") + theme.fg("borderMuted", "─".repeat(cells - filled));
}
