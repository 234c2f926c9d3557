import { placesOf } from "../../app/settings/places.ts";
import type { ReplayOptions } from "../../eval/replay/assumptions.ts";
import { type Figures, type Replay, replay } from "../../eval/replay/replay.ts";
import { AGENT_NAMES } from "../../log/entries.ts";
import { type Prices, writePrice } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { counted, dollars, grouped, percent } from "../../text/strings.ts";
import { table } from "../../text/table.ts";
import { type Arguments, numberFlag, textFlag } from "../arguments.ts";
import { type FlagName, flagNamed } from "../flags.ts";
import { print, printJson, tell } from "../output.ts";
import { showSurvey } from "./spending/command.ts";
import { outcome } from "./spending/text.ts";

const SESSION_FLAGS: readonly FlagName[] = ["model", "context-window"];

const CAVEAT =
  "This measures price, not quality. The model's recorded actions are played back unchanged, and a real model\n" +
  "might act otherwise in a smaller context. On a plan or a subscription, the dollars are notional.";

export async function showReplay(args: Arguments): Promise<number> {
  if (args.words.length > 0 && args.flags.has("since"))
    throw new UsageError("--since limits the search for sessions, so it takes no file");
  if (args.words.length === 0 || args.flags.has("html")) return showSurvey(args);
  const stray = [...args.flags.keys()].find((name) => !flagNamed(name).only && !SESSION_FLAGS.includes(name));
  if (stray) throw new UsageError(`--${stray} does not go with weft replay. See weft --help`);
  const options: ReplayOptions = {
    model: textFlag(args, "model"),
    prices: pricesIn(textFlag(args, "prices")),
    contextWindow: numberFlag(args, "context-window"),
    idle: !args.flags.has("no-idle"),
    thinking: !args.flags.has("no-thinking"),
    calibrate: !args.flags.has("no-calibration"),
  };
  let replayed = 0;
  for (const ref of args.words) {
    const result = await replay(placesOf({}), ref, options).catch((error) => {
      if (!(error instanceof UsageError)) throw error;
      tell(`weft: ${error.message}`);
    });
    if (!result) continue;
    replayed++;
    for (const warning of result.warnings) tell(`warning: ${warning}`);
    if (args.flags.has("json")) printJson(result);
    else print(`${replayText(result)}\n`);
  }
  if (replayed > 0 && !args.flags.has("json")) print(CAVEAT);
  return replayed === args.words.length ? 0 : 2;
}

function pricesIn(text: string | undefined): Prices | undefined {
  if (text === undefined) return undefined;
  const prices = text
    .split(",")
    .map((each) => (/^\s*\$?[\d.]+\s*$/.test(each) ? Number(each.replace("$", "")) : Number.NaN));
  const [input, output, cacheRead, cacheWrite = 0] = prices;
  if (input && output !== undefined && cacheRead !== undefined && prices.length <= 4 && prices.every(Number.isFinite))
    return { input, output, cacheRead, cacheWrite };
  throw new UsageError(
    `--prices takes dollars per million tokens of input, output, cache read and cache write, such as 3,15,0.3,3.75, not "${text}"`,
  );
}

function replayText(result: Replay): string {
  const { session, prompts, requests, recorded, unchanged, policies } = result;
  function row(name: string, figures: Figures & { saving?: number }): string[] {
    const { stopped, cost, saving, cacheHit, meanContext, peakContext, folds, checkpoints, rereads } = figures;
    if (stopped) return [name, "stopped"];
    const bill = [cost > 0 ? dollars(cost) : "missing", saving === undefined ? "" : percent(saving)];
    const context = [percent(cacheHit), grouped(meanContext), grouped(peakContext)];
    const counts = [grouped(folds), grouped(checkpoints), `${figures.promptsKept}/${prompts}`, grouped(rereads)];
    return [name, ...bill, ...context.map((cell) => (peakContext > 0 ? cell : "missing")), ...counts];
  }
  const rows = [
    ["", "", "", "cache", "mean", "peak", "", "check-", "prompts", "re-"],
    ["", "cost", "saving", "hits", "context", "context", "folds", "points", "kept", "reads"],
    row("recorded", recorded),
    [],
    ["simulated:"],
    row("  unchanged", unchanged),
    ...Object.entries(policies).map(([name, figures]) => row(`  ${name}`, figures)),
  ];
  return [
    `${session}: ${counted(prompts, "prompt")}, ${counted(requests, "request")}`,
    table(rows, [1, 2, 3, 4, 5, 6, 7, 8, 9]),
    verdict(result).join("\n"),
    table(assumed(result)),
  ].join("\n\n");
}

function verdict({ recorded, subagents, unchanged, policies, baseline, assumptions }: Replay): string[] {
  const stops = Object.entries(policies).flatMap(([name, { stopped }]) =>
    stopped ? `${name} stopped: ${stopped}` : [],
  );
  const { saving, saved = 0, cost } = policies.balanced;
  if (saving === undefined) return stops;
  const lines = [`With its default policy, balanced, weft would have cost ${outcome(saved, saving)}.`];
  if (baseline === "full") lines.push("That is against full, since the unchanged session does not fit this window.");
  else if (unchanged.cost - cost - saved >= 0.005)
    lines.push("That is against the recorded usage, which costs less than the simulation of it.");
  else {
    lines.push("That is against unchanged: the recorded requests, on the same simulated cache and prices.");
    if (assumptions.pricesFrom === "recording" && recorded.cost > unchanged.cost * 1.05 && recorded.cacheMisses > 0)
      lines.push(
        `The real bill was higher, with ${counted(recorded.cacheMisses, "cache miss", "cache misses")}. That difference is not counted as a saving.`,
      );
  }
  if (recorded.cost > 0 && recorded.expiredCost > 0 && assumptions.pricesFrom === "recording")
    lines.push(`${dollars(recorded.expiredCost)} of the bill went on caches that expired in a pause.`);
  if (subagents)
    lines.push(
      `Subagents with files of their own add ${counted(subagents.requests, "request")} and ${dollars(subagents.cost)} to every row.`,
    );
  return [...lines, ...stops];
}

function assumed({ assumptions, agent }: Replay): string[][] {
  const { model, window, prices, pricesFrom, cacheSeconds, thinking, scale, unsavedPrompt } = assumptions;
  const origin = {
    given: "as given",
    model: `those of ${model}`,
    recording: agent === "weft" || agent === "pi" ? "as the recording was billed" : "its models' list prices",
    assumed: "assumed, since none are known: trust only the ratios",
  }[pricesFrom];
  const { input, output, cacheRead } = prices;
  const cache = `$${cacheRead} cache read, $${writePrice(prices)} cache write`;
  const shown = cacheSeconds === assumptions.listedSeconds ? "" : ", as the recording shows";
  return [
    ["prices", `$${input} input, $${output} output, ${cache}, ${origin}`],
    ["window", `${grouped(window)} tokens`],
    [
      "cache",
      cacheSeconds ? `expires after ${counted(Math.round(cacheSeconds / 60), "idle minute")}${shown}` : "never expires",
    ],
    ["tokens", `${scale.toFixed(2)} for each estimated one; thinking is ${thinking ? "kept" : "left out"}`],
    [
      "prompt",
      unsavedPrompt
        ? `about ${grouped(unsavedPrompt * scale)} tokens, ${AGENT_NAMES[agent]}'s, in every row`
        : "as recorded",
    ],
    ["summary", `a stand-in of ${grouped(assumptions.summaryTokens)} tokens, billed like the re-reads`],
  ];
}
