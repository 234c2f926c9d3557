import { THINKING_LEVELS, type ThinkingLevel } from "../../model/model.ts";
import type { Request } from "../../model/provider.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Quirks } from "./quirks.ts";

/** One choice in the terms that APIs take: a switch, a word, or a number of tokens. */
export type Thinking = { on: boolean; effort: string; budget: number };

const BUDGETS: Record<ThinkingLevel, number> = {
  off: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 24_576,
};

/** The level asked for, else the next above it that the model takes, else its highest. Undefined leaves the default. */
export function thinkingOf(request: Request, endpoint: Endpoint, quirks: Quirks): Thinking | undefined {
  if (!request.thinking || !endpoint.reasoning) return undefined;
  const least = THINKING_LEVELS.indexOf(request.thinking);
  const usual = quirks.thinkingLevels.split(" ");
  const words = endpoint.thinkingLevelMap ?? {};
  const taken = THINKING_LEVELS.filter((level) => (level in words ? words[level] !== null : usual.includes(level)));
  const level = taken.find((candidate) => THINKING_LEVELS.indexOf(candidate) >= least) ?? taken.at(-1);
  if (!level) return undefined;
  return { on: level !== "off", effort: words[level] ?? (level === "off" ? "none" : level), budget: BUDGETS[level] };
}
