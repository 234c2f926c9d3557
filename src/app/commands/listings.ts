import { AGENT_NAMES } from "../../log/entries.ts";
import type { OfferedSession } from "../../log/store.ts";
import type { ModelRow } from "../../providers/catalogue/choose.ts";
import { counted, grouped, oneLine } from "../../text/strings.ts";

/** `5 minutes ago`. */
export function ago(time: number): string {
  const minutes = Math.max(0, Date.now() - time) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${counted(Math.floor(minutes), "minute")} ago`;
  return `${minutes < 48 * 60 ? counted(Math.floor(minutes / 60), "hour") : counted(Math.floor(minutes / 1440), "day")} ago`;
}

export function sessionRows(sessions: readonly OfferedSession[], withFolder: boolean): string[][] {
  return sessions.map(({ id, modified, cwd, name, firstPrompt, agent }) => [
    id,
    ago(modified),
    ...(withFolder ? [cwd] : []),
    (agent ? `[${AGENT_NAMES[agent]}] ` : "") + oneLine(name ?? firstPrompt, 60),
  ]);
}

export function modelRows(rows: readonly ModelRow[]): string[][] {
  const price = (dollars: number): number => Number(dollars.toPrecision(3));
  return rows.map(({ name, model: { contextWindow, prices }, usable, reason }) => [
    usable ? "✓" : " ",
    name,
    grouped(contextWindow),
    prices.input > 0 ? `${price(prices.input)}/${price(prices.output)}` : "-",
    reason,
  ]);
}
