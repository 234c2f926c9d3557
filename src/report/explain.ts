import { type Budget, budget, type Setup } from "../context/budget.ts";
import { tokensOf } from "../context/items.ts";
import type { Part } from "../context/prompt.ts";
import { render } from "../context/render.ts";
import type { View } from "../context/view.ts";
import { modelName } from "../model/model.ts";
import { counted } from "../text/strings.ts";

/** Every token of a request, in the model's own tokens: what `weft context --json` prints. */
export type Explanation = { model: string; window: number; totalTokens: number; budget: Budget; parts: Part[] };

export function explain(view: View, setup: Setup): Explanation {
  const shares = budget(view, setup);
  const parts = render(view).parts.map((part) => ({ ...part, tokens: Math.round(part.tokens * shares.scale) }));
  const behind = view.checkpoint?.details?.rebuild.deltaItemCount;
  if (view.checkpoint) {
    const source =
      behind === undefined ? "the conversation before it" : `${counted(behind, "earlier item")}, and all before them`;
    const index = parts.findIndex((part) => part.layer === "checkpoint");
    const reason = "compacted; recall gives any of it back";
    parts.splice(index + 1, 0, { layer: "checkpoint", source, tokens: 0, status: "deferred", reason });
  }
  return { model: modelName(setup.model), window: shares.window, totalTokens: tokensOf(parts), budget: shares, parts };
}
