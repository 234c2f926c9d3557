import { type AgentName, type RecordedSession, readSession } from "../../app/archive/recorded.ts";
import type { Policy } from "../../context/budget.ts";
import { SUBAGENT_FILE } from "../../foreign/transcripts/steps.ts";
import type { Places } from "../../host/places.ts";
import type { Entry } from "../../log/entries.ts";
import { promptContent, replyOf } from "../../log/entries.ts";
import type { AssistantMessage } from "../../model/messages.ts";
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
import { type CacheMiss, cacheMiss } from "../../report/cache-miss.ts";
import { usageOf } from "../../report/past.ts";
import { memoize } from "../../text/memoize.ts";
import { grouped } from "../../text/strings.ts";
import { type Assumptions, assume, type ReplayOptions } from "./assumptions.ts";
import { type Recording, readRecording } from "./recording.ts";
import { recordedRun, type Simulation, simulatePolicy, simulateUnchanged } from "./simulate.ts";

export type Figures = Omit<Simulation, "usage" | "sizes" | "promptsKept"> & {
  promptsKept: number;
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

/** No model takes as many. A simulation would build a prompt of that size. */
const MOST_REQUEST_TOKENS = 20_000_000;

/** Reprices the active branch of any agent's session. No model is called and nothing is written. */
export async function replay(places: Places, ref: string, options: ReplayOptions = {}): Promise<Replay> {
  const session = await readSession(places, ref);
  if (!session.branch.some(replyOf))
    throw new UsageError(`${ref} holds no reply from a model, so there is nothing to replay`);
  return replaySession(session, await readBasis(places, session, options));
}

/** What every simulation of one session starts from. */
export type ReplayBasis = {
  recording: Recording;
  options: ReplayOptions;
  assumptions: Assumptions;
  /** The recorded cache misses, by the reply that met each. */
  misses: Map<AssistantMessage | undefined, CacheMiss>;
};

export async function readBasis(
  places: Places,
  session: RecordedSession,
  options: ReplayOptions,
): Promise<ReplayBasis> {
  const branch = session.branch.filter((entry) => !isInSubagentFile(entry));
  if (session.branch.some((entry) => requestTokens(entry) > MOST_REQUEST_TOKENS))
    throw new UsageError(`${session.file} is damaged: it has a request of over ${grouped(MOST_REQUEST_TOKENS)} tokens`);
  const recording = readRecording(branch, session.header);
  const assumptions = await assume(places, recording, options);
  const listed = { prices: assumptions.model.prices, cacheSeconds: assumptions.listedSeconds };
  const misses: ReplayBasis["misses"] = new Map();
  for (const { cache, reply } of recording.cacheUses) {
    const miss = cacheMiss(cache, reply, listed);
    if (miss) misses.set(reply, miss);
  }
  return { recording, options, assumptions, misses };
}

/** Gives the function that runs a policy. It runs each only once. */
export const simulatorOf = memoize(({ recording, assumptions }: ReplayBasis) => {
  const runs: Partial<Record<Policy, ReturnType<typeof simulatePolicy>>> = {};
  return (policy: Policy): ReturnType<typeof simulatePolicy> => {
    runs[policy] ??= simulatePolicy(recording, assumptions, policy);
    return runs[policy];
  };
});

const unchangedOf = memoize(({ recording, assumptions }: ReplayBasis) => simulateUnchanged(recording, assumptions));

function baselineOf(basis: ReplayBasis): Replay["baseline"] {
  const { options, assumptions } = basis;
  const windowWasChosen = options.contextWindow !== undefined || options.model !== undefined;
  return windowWasChosen && unchangedOf(basis).sizes.some((size) => size > assumptions.model.contextWindow)
    ? "full"
    : "unchanged";
}

async function policyFigures(basis: ReplayBasis, policy: Policy): Promise<Figures & Saving> {
  const { causes: _, ...simulation } = await simulatorOf(basis)(policy);
  return { ...figuresOf(simulation), ...(await policySaving(basis, policy)) };
}

/** What a policy saves. Nothing is stated if it or the baseline stopped early. */
export async function policySaving(basis: ReplayBasis, policy: Policy): Promise<Saving> {
  const { recording, assumptions, options } = basis;
  const own = await simulatorOf(basis)(policy);
  const baseline = baselineOf(basis);
  const base = baseline === "full" ? await simulatorOf(basis)("full") : unchangedOf(basis);
  const cost = base.usage.cost.total;
  if (base.stopped || own.stopped || cost === 0) return {};
  const { usage } = recording;
  const reported = (assumptions.pricesFrom === "recording" ? usage : priceUsage(usage, assumptions.model.prices)).cost;
  // Another model or window would have had another bill.
  const bill = baseline === "unchanged" && !options.model && reported.total > 0 ? reported.total : cost;
  return savingOf(own.usage.cost.total, cost, bill);
}

export async function replaySession(session: RecordedSession, basis: ReplayBasis): Promise<Replay> {
  const { file, agent, header, warnings } = session;
  const { recording, assumptions, misses } = basis;
  const { branch } = recording;
  const { model, ...rest } = assumptions;
  const { contextWindow: window, prices, cacheSeconds } = model;
  const expired = [...misses.values()].filter(({ kind }) => kind === "expired");
  return {
    session: file,
    agent,
    prompts: branch.filter(promptContent).length,
    requests: branch.filter((entry) => replyOf(entry) ?? (header.agent && entry.type === "usage")).length,
    warnings,
    assumptions: { model: modelName(model), window, prices, cacheSeconds, ...rest },
    recorded: {
      ...figuresOf(recordedRun(recording, recording)),
      cacheMisses: misses.size,
      expiredCost: expired.reduce((sum, { cost }) => sum + cost, 0),
    },
    subagents: subagentsOf(session.branch),
    unchanged: figuresOf(unchangedOf(basis)),
    baseline: baselineOf(basis),
    policies: {
      full: await policyFigures(basis, "full"),
      balanced: await policyFigures(basis, "balanced"),
      frugal: await policyFigures(basis, "frugal"),
    },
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

function requestTokens(entry: Entry): number {
  const usage = replyOf(entry)?.usage ?? NO_USAGE;
  return promptTokens(usage) + usage.output;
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
    promptsKept: counts.promptsKept(),
  };
}
