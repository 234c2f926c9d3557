import { type Budget, budget, type Setup } from "../context/budget.ts";
import { tokensOf } from "../context/items.ts";
import type { Part } from "../context/prompt.ts";
import { paired, render } from "../context/render.ts";
import type { View } from "../context/view.ts";
import { modelName } from "../model/model.ts";
import { counted, grouped } from "../text/strings.ts";
import { fittedSizes } from "./apportion.ts";
import { formOf } from "./forms.ts";
import type { Form } from "./page/types.ts";
import type { SizedRequest } from "./sizes.ts";

/** Every token of a request, in the model's own tokens: what `weft context --json` prints. */
export type Explanation = { model: string; window: number; totalTokens: number; budget: Budget; parts: Part[] };

export function explain(view: View, setup: Setup): Explanation {
  const shares = budget(view, setup);
  const parts = partsOf(view).map((part) => ({ ...part, tokens: Math.round(part.tokens * shares.scale) }));
  return explanationOf(view, setup, shares, parts);
}

/** A past request, whose parts add up to what the provider reported. */
export function explainPast(request: SizedRequest, setup: Setup): Explanation {
  const { view, blocks, fitting } = request;
  const sizes = fittedSizes(blocks, fitting).values();
  const unsaved = view.prompt ? [] : blocks.slice(0, 1).map(({ part }) => part);
  const estimates = [...unsaved, ...partsOf(view)];
  const parts = estimates.map((part) => ({ ...part, tokens: part.tokens && (sizes.next().value ?? 0) }));
  const scales = { [modelName(setup.model)]: fitting.total / (tokensOf(estimates) || 1) };
  const fixed = parts.slice(0, unsaved.length + (view.prompt?.parts.length ?? 0));
  const tools = tokensOf(fixed.filter(({ layer }) => layer === "tools"));
  const whole = { ...view, itemTokens: view.itemTokens + tokensOf(unsaved), tally: { ...view.tally, scales } };
  const history = fitting.total - tokensOf(fixed);
  const shares = { ...budget(whole, setup), tools, prompt: tokensOf(fixed) - tools, history, used: fitting.total };
  return explanationOf(view, setup, shares, parts);
}

const LOSSES: Partial<Record<Form, string>> = {
  partial: "the model's reply, without some of its calls",
  "no-reasoning": "the model's reply, without its reasoning",
};

/** The rendered parts, with a word on the replies that are no longer whole and on what the checkpoint quotes. */
function partsOf(view: View): Part[] {
  const { parts } = render(view);
  const items = paired(view.items);
  const quoted = view.checkpoint?.details?.words.filter(({ shortened }) => !shortened).length ?? 0;
  return parts.map((part, index): Part => {
    const item = items[index - parts.length + items.length];
    if (item?.kind === "checkpoint" && quoted > 0)
      return { ...part, reason: `${part.reason}, with ${grouped(quoted)} of your messages word for word` };
    const loss = item && LOSSES[formOf(item)];
    return loss ? { ...part, status: "clipped", reason: `${loss}; recall id=${part.id}` } : part;
  });
}

function explanationOf(view: View, setup: Setup, shares: Budget, parts: Part[]): Explanation {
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
