import { type AgentName, type RecordedSession, readSession } from "../../app/archive/recorded.ts";
import { POLICIES, type Policy } from "../../context/budget.ts";
import { SUBAGENT_FILE } from "../../foreign/transcripts/steps.ts";
import type { Places } from "../../host/places.ts";
import type { Entry } from "../../log/entries.ts";
import { promptContent, replyOf } from "../../log/entries.ts";
import { modelName } from "../../model/model.ts";
import {
  addUsage,
  type Dollars,
  NO_USAGE,
  type Prices,
  priceUsage,
  promptTokens,
  type TokenCounts,
} from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { cacheMiss } from "../../report/cache-miss.ts";
import { usageOf } from "../../report/past.ts";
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

/** How much less a policy costs than the baseline, as a share of that and in dollars. */
type Saving = { saving?: number; saved?: Dollars };

/** What `weft replay --json` prints for each session. */
export type Replay = {
  session: string;
  agent: AgentName;
  prompts: number;
  requests: number;
  warnings: readonly string[];
  assumptions: Omit<Assumptions, "model"> & { model: string; window: number; prices: Prices; cacheSeconds?: number };
  /** `expiredCost` went on sending again what the cache held until it expired in a pause. */
  recorded: Figures & { cacheMisses: number; expiredCost: Dollars };
  /** The work of subagents that have files of their own. It comes on top of every row. */
  subagents?: { requests: number; cost: Dollars; tokens: TokenCounts };
  unchanged: Figures;
  /** What a saving is taken against: the unchanged session, unless that does not fit the window. */
  baseline: "unchanged" | "full";
  policies: Record<Policy, Figures & Saving>;
};

/** Reprices the active branch of any agent's session. No model is called and nothing is written. */
export async function replay(places: Places, ref: string, options: ReplayOptions = {}): Promise<Replay> {
  const session = await readSession(places, ref);
  if (!session.branch.some(replyOf))
    throw new UsageError(`${ref} holds no reply from a model, so there is nothing to replay`);
  return replaySession(places, session, options);
}

/** The `repeated` requests are replayed, but their expired caches are not counted. */
export async function replaySession(
  places: Places,
  session: RecordedSession & { repeated?: ReadonlySet<Entry> },
  options: ReplayOptions,
): Promise<Replay> {
  const { file, agent, header, warnings, repeated = [] } = session;
  const branch = session.branch.filter((entry) => !isInSubagentFile(entry));
  const recording = readRecording(branch, header);
  const assumptions = await assume(places, recording, options);
  const { model, ...rest } = assumptions;
  const { contextWindow: window, prices, cacheSeconds } = model;
  const recorded = figuresOf(recordedRun(recording, recording));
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
  const reported = rest.pricesFrom === "recording" ? recorded.cost : priceUsage(recording.usage, prices).cost.total;
  // Another model or window would have had another bill.
  const bill = baseline === "unchanged" && !options.model && reported > 0 ? reported : cost;
  for (const figures of POLICIES.map((policy) => policies[policy]))
    if (!stopped && !figures.stopped && cost > 0) Object.assign(figures, savingOf(figures.cost, cost, bill));

  const misses = recording.cacheUses.flatMap(({ cache, reply }) => {
    const miss = cacheMiss(cache, reply, { prices, cacheSeconds: rest.listedSeconds });
    return miss ? { ...miss, reply } : [];
  });
  const counted = new Set([...repeated].map(replyOf));
  const expired = misses.filter(({ kind, reply }) => kind === "expired" && !counted.has(reply));
  return {
    session: file,
    agent,
    prompts: branch.filter(promptContent).length,
    requests: branch.filter((entry) => replyOf(entry) ?? (header.agent && entry.type === "usage")).length,
    warnings,
    assumptions: { model: modelName(model), window, prices, cacheSeconds, ...rest },
    recorded: {
      ...recorded,
      cacheMisses: misses.length,
      expiredCost: expired.reduce((sum, { cost }) => sum + cost, 0),
    },
    subagents: subagentsOf(session.branch),
    unchanged,
    baseline,
    policies,
  };
}

/**
 * A saving is taken against the lower of the simulated baseline and the real bill. What the bill has beyond the
 * baseline are the provider's own misses, which weft would have met too. What the baseline has beyond the bill is an
 * error of the simulation, and counts neither for weft nor against it.
 */
function savingOf(cost: Dollars, baseline: Dollars, bill: Dollars): Saving {
  const base = Math.min(baseline, bill);
  const saved = cost > baseline ? (base / baseline) * (baseline - cost) : Math.max(0, base - cost);
  return { saving: saved / base, saved };
}

function isInSubagentFile(entry: Entry): boolean {
  return entry.type === "usage" && entry.kind === SUBAGENT_FILE;
}

function subagentsOf(branch: readonly Entry[]): Replay["subagents"] {
  const requests = branch.filter(isInSubagentFile).flatMap((entry) => usageOf(entry) ?? []);
  const { input, output, cacheRead, cacheWrite, cost } = requests.reduce(addUsage, NO_USAGE);
  if (requests.length === 0) return undefined;
  return { requests: requests.length, cost: cost.total, tokens: { input, output, cacheRead, cacheWrite } };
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
