import { POLICIES, type Policy } from "../../context/budget.ts";
import type { Places } from "../../host/places.ts";
import { promptContent, replyOf } from "../../log/entries.ts";
import { modelName } from "../../model/model.ts";
import { type Dollars, type Prices, promptTokens, type TokenCounts } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { readSession } from "../saved-session.ts";
import { type Assumptions, assume, type ReplayOptions } from "./assumptions.ts";
import { readRecording } from "./recording.ts";
import { recordedRun, type Simulation, simulatePolicy, simulateUnchanged } from "./simulate.ts";

export type Figures = Omit<Simulation, "usage" | "sizes"> & {
  cost: Dollars;
  tokens: TokenCounts;
  /** The share of input tokens that came from the cache. */
  cacheHit: number;
  meanContext: number;
  peakContext: number;
};

/** What `weft replay --json` prints for each session. */
export type Replay = {
  session: string;
  prompts: number;
  requests: number;
  warnings: readonly string[];
  assumptions: Omit<Assumptions, "model"> & { model: string; window: number; prices: Prices; cacheSeconds?: number };
  recorded: Figures & { cacheMisses: number };
  unchanged: Figures;
  /** What `saving` is a share of: the unchanged session, unless that does not fit the window. */
  baseline: "unchanged" | "full";
  policies: Record<Policy, Figures & { saving?: number }>;
};

/** Reprices the active branch of a session, weft's or pi's. No model is called and nothing is written. */
export async function replay(places: Places, ref: string, options: ReplayOptions = {}): Promise<Replay> {
  const { log, branch } = await readSession(places, ref);
  const requests = branch.filter(replyOf).length;
  if (requests === 0) throw new UsageError(`${ref} holds no reply from a model, so there is nothing to replay`);

  const recording = readRecording(branch, log.header);
  const assumptions = await assume(places, recording, options);
  const { model, ...rest } = assumptions;
  const { contextWindow: window, prices, cacheSeconds } = model;
  const unchanged = figuresOf(simulateUnchanged(recording, assumptions));
  const run = async (policy: Policy): Promise<Figures> =>
    figuresOf(await simulatePolicy(recording, assumptions, policy));
  const policies: Replay["policies"] = {
    full: await run("full"),
    balanced: await run("balanced"),
    frugal: await run("frugal"),
  };
  const windowWasChosen = options.contextWindow !== undefined || options.model !== undefined;
  const baseline = windowWasChosen && unchanged.peakContext > model.contextWindow ? "full" : "unchanged";
  const { cost, stopped } = baseline === "full" ? policies.full : unchanged;
  for (const figures of POLICIES.map((policy) => policies[policy]))
    if (!stopped && !figures.stopped && cost > 0) figures.saving = 1 - figures.cost / cost;
  return {
    session: log.file ?? ref,
    prompts: branch.filter(promptContent).length,
    requests,
    warnings: log.warnings,
    assumptions: { model: modelName(model), window, prices, cacheSeconds, ...rest },
    recorded: { ...figuresOf(recordedRun(recording, recording)), cacheMisses: recording.cacheMisses },
    unchanged,
    baseline,
    policies,
  };
}

function figuresOf({ usage, sizes, ...counts }: Simulation): Figures {
  const { input, output, cacheRead, cacheWrite } = usage;
  return {
    cost: usage.cost.total,
    tokens: { input, output, cacheRead, cacheWrite },
    cacheHit: cacheRead / (promptTokens(usage) || 1),
    meanContext: Math.round(sizes.reduce((sum, size) => sum + size, 0) / (sizes.length || 1)),
    peakContext: sizes.reduce((most, size) => Math.max(most, size), 0),
    ...counts,
  };
}
