import { groupedByCost, sumOf } from "../../../eval/replay/survey.ts";
import type { SurveyedSession } from "../../../eval/replay/survey-file.ts";
import { AGENT_NAMES } from "../../../log/entries.ts";
import { printable } from "../../../text/printable.ts";
import { counted, dollars, firstFew, grouped, oneLine, percent, tail } from "../../../text/strings.ts";
import { table } from "../../../text/table.ts";

/** These keep the table to one screen of 80 by 24. */
const MOST_PROJECTS = 10;
const PROJECT_WIDTH = 28;

export const NO_FOLDER = "(folder not recorded)";

const CAVEAT =
  "Costs are list prices, which a subscription does not pay. weft's is simulated:\n" +
  "the recorded actions are played back, so it measures price, not quality.\n" +
  "weft replay ID shows one session, and weft -r goes on with one.";

function row(name: string, sessions: readonly SurveyedSession[]): string[] {
  const { cost, expired, saved } = sumOf(sessions);
  const figures = [dollars(cost), dollars(expired), dollars(cost - saved), percent(saved / cost)];
  const line = printable(oneLine(name, Number.POSITIVE_INFINITY));
  const shown = line.length > PROJECT_WIDTH ? `…${tail(line, PROJECT_WIDTH - 1)}` : line;
  return [shown, grouped(sessions.length), ...(cost > 0 ? figures : ["no price"])];
}

/** What `weft replay` prints for many sessions. */
export function surveyText(sessions: readonly SurveyedSession[], period: string): string {
  const projects = groupedByCost(sessions, ({ project }) => project || NO_FOLDER);
  const others = projects.length > MOST_PROJECTS ? projects.splice(MOST_PROJECTS - 1) : [];
  const rest = others.flatMap(([, own]) => own);
  const rows = [
    ["", "", "", "on expired", "with"],
    ["project", "sessions", "cost", "caches", "weft", "saving"],
    ...projects.map(([name, own]) => row(name, own)),
    ...(others.length > 0 ? [row(`${grouped(others.length)} other projects`, rest)] : []),
    row("in all", sessions),
  ];
  return [
    `${counted(sessions.length, "session")}${period}: ${agentCounts(sessions)}`,
    table(rows, [1, 2, 3, 4, 5]),
    [...verdict(sessions), CAVEAT].join("\n"),
  ].join("\n\n");
}

export function agentCounts(sessions: readonly SurveyedSession[]): string {
  const agents = groupedByCost(sessions, ({ agent }) => AGENT_NAMES[agent]);
  return agents.map(([name, own]) => `${name} ${grouped(own.length)}`).join(", ");
}

export function unpricedModels(sessions: readonly SurveyedSession[]): string[] {
  return [...new Set(sessions.flatMap(({ unpriced }) => unpriced))].map((name) => name || "unnamed");
}

function verdict(sessions: readonly SurveyedSession[]): string[] {
  const { cost, saved } = sumOf(sessions);
  const unpriced = unpricedModels(sessions);
  return [
    ...(cost > 0 ? [`They cost ${dollars(cost)}. weft would have cost ${outcome(saved, saved / cost)}.`] : []),
    ...(unpriced.length > 0 ? [printable(`Left out, with no known price: ${firstFew(unpriced, 3)}.`)] : []),
  ];
}

/** `$1.50 (20%) less`. */
export function outcome(saved: number, share: number): string {
  if (Math.abs(share) < 0.005) return "about the same";
  return `${dollars(Math.abs(saved))} (${percent(Math.abs(share))}) ${saved > 0 ? "less" : "more"}`;
}
