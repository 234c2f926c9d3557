import {
  addCosts,
  CAUSES,
  type CostByCause,
  noCosts,
  type SpendingCause,
  totalOf,
} from "../../../eval/replay/causes.ts";
import type { SpendingLine } from "../../../eval/replay/spending.ts";
import type { SurveyedSession } from "../../../eval/replay/survey-file.ts";
import type { Dollars } from "../../../model/usage.ts";

/** One line of a table. `withWeft` is what the same work would have cost under the default policy. */
export type SpendingRow = { name: string; detail?: string; costs: CostByCause; withWeft: Dollars };

export const CAUSE_TEXT: Record<SpendingCause, { name: string; detail: string }> = {
  reading: { name: "Reading", detail: "The context, read from the cache at every step" },
  writing: { name: "Writing", detail: "New input, and what was sent again after a rebuild or a miss" },
  expired: { name: "Expired cache", detail: "The extra cost of sending the context again after a pause" },
  output: { name: "Output", detail: "Replies, calls and reasoning" },
  summaries: { name: "Summaries", detail: "Requests for a checkpoint, where the agent records them as such" },
  refreshes: { name: "Refreshes", detail: "Requests that kept the cache alive through a pause" },
};

/** The sums by some key, the dearest first. A session's saving is spread over its lines by their cost. */
export function rowsBy(
  sessions: readonly SurveyedSession[],
  keyOf: (line: SpendingLine, session: SurveyedSession) => string,
): SpendingRow[] {
  const rows = new Map<string, SpendingRow>();
  for (const session of sessions) {
    const share = totalOf(session.withWeft) / totalOf(session.costs);
    for (const line of session.lines) {
      const name = keyOf(line, session);
      const row = rows.get(name) ?? { name, costs: noCosts(), withWeft: 0 };
      rows.set(name, row);
      addCosts(row.costs, line.costs);
      row.withWeft += totalOf(line.costs) * share;
    }
  }
  return dearestFirst([...rows.values()]);
}

export function dearestFirst(rows: readonly SpendingRow[]): SpendingRow[] {
  return rows.toSorted((a, b) => totalOf(b.costs) - totalOf(a.costs));
}

export function causeRows(sessions: readonly SurveyedSession[]): SpendingRow[] {
  const costs = sessions.reduce((sum, session) => addCosts(sum, session.costs), noCosts());
  const withWeft = sessions.reduce((sum, session) => addCosts(sum, session.withWeft), noCosts());
  return CAUSES.map((cause) => ({
    ...CAUSE_TEXT[cause],
    costs: { ...noCosts(), [cause]: costs[cause] },
    withWeft: Math.max(0, withWeft[cause]),
  }));
}

export function merged(name: string, rows: readonly SpendingRow[]): SpendingRow {
  const costs = rows.reduce((sum, row) => addCosts(sum, row.costs), noCosts());
  return { name, costs, withWeft: rows.reduce((sum, row) => sum + row.withWeft, 0) };
}
