import { escapeHtml, htmlPage } from "../../../app/report/html.ts";
import { totalOf } from "../../../eval/replay/causes.ts";
import { sumOf } from "../../../eval/replay/survey.ts";
import type { SurveyedSession } from "../../../eval/replay/survey-file.ts";
import { AGENT_NAMES } from "../../../log/entries.ts";
import { printable } from "../../../text/printable.ts";
import { counted, dollars, grouped, percent } from "../../../text/strings.ts";
import { bar, dayChart } from "./charts.ts";
import { causeRows, dearestFirst, merged, rowsBy, type SpendingRow } from "./rows.ts";
import { SPENDING_STYLE } from "./style.ts";
import { agentCounts, NO_FOLDER, outcome, unpricedModels } from "./text.ts";

/** With `compared`, each cost stands beside what weft would have cost. `period` reads on from "12 sessions". */
export type SpendingReport = {
  sessions: readonly SurveyedSession[];
  period: string;
  compared: boolean;
  problems: number;
};

/** A table's further rows are behind a line that opens them. */
const FIRST_ROWS = 10;
const MOST_SESSIONS = 100;

/** The page across sessions. It has no script, and none of a conversation but its title. */
export function spendingPage(report: SpendingReport): string {
  const { sessions, period, compared } = report;
  const title = compared ? "What your sessions cost, and what weft would have" : "What your sessions cost";
  const { cost } = sumOf(sessions);
  const table = (heading: string, rows: readonly SpendingRow[]): string => tableOf(heading, rows, cost, compared);
  const ranked = (heading: string, rows: readonly SpendingRow[]): string => {
    const rest = rows.slice(FIRST_ROWS);
    const more = tableOf(heading, rest, cost, compared, rows);
    const folded = rest.length > 0 ? opening(merged(`${grouped(rest.length)} more`, rest), more, compared) : "";
    return tableOf(heading, rows.slice(0, FIRST_ROWS), cost, compared, rows) + folded;
  };
  const sections = Object.entries({
    days: ["By day", daysOf(sessions, table, compared)],
    causes: ["By cause", table("Cause", causeRows(sessions))],
    projects: [
      "By project",
      ranked(
        "Project",
        rowsBy(sessions, (_, { project }) => project || NO_FOLDER),
      ),
    ],
    models: [
      "By model",
      ranked(
        "Model",
        rowsBy(sessions, ({ model }) => model || "(not recorded)"),
      ),
    ],
    agents: [
      "By agent",
      table(
        "Agent",
        rowsBy(sessions, (_, { agent }) => AGENT_NAMES[agent]),
      ),
    ],
    sessions: ["The dearest sessions", ranked("Session", sessionRows(sessions))],
  });
  const priced = [
    figures(report),
    ...sections.map(
      ([id, [heading, html]]) => `<section id="${id}" tabindex="-1"><h2>${heading}</h2>\n${html}</section>`,
    ),
  ];
  const body = [
    `<header><h1>${title}</h1>`,
    `<p class="dim">${text(`${counted(sessions.length, "session")}${period}: ${agentCounts(sessions)}`)}</p>`,
    cost > 0 ? `<nav>${sections.map(([id, [heading]]) => `<a href="#${id}">${heading}</a>`).join("")}</nav>` : "",
    "</header><main>",
    ...(cost > 0 ? priced : ["<section>None of their requests has a known price.</section>"]),
    `</main><footer>${notes(report)
      .map((note) => `<p>${text(note)}</p>`)
      .join("")}</footer>`,
  ];
  return htmlPage({ title, body: body.join("\n"), style: SPENDING_STYLE });
}

function text(words: string): string {
  return escapeHtml(printable(words));
}

function figures({ sessions, compared }: SpendingReport): string {
  const { cost, expired, saved } = sumOf(sessions);
  const days = rowsBy(sessions, ({ day }) => day).filter(({ name }) => name).length;
  const [dearest] = dearestFirst(causeRows(sessions));
  const tiles = [
    ["Cost", dollars(cost), days > 0 ? `on ${counted(days, "day")}` : ""],
    ...(compared ? [["With weft", dollars(cost - saved), outcome(saved, saved / cost)]] : []),
    ...(dearest ? [["Largest cause", dearest.name, `${percent(totalOf(dearest.costs) / cost)} of the cost`]] : []),
    ["On expired caches", dollars(expired), `${percent(expired / cost)} of the cost`],
  ].map(([name, value, detail]) => `<section><small>${name}</small><b>${value}</b><small>${detail}</small></section>`);
  return `<div class="figures">${tiles.join("")}</div>`;
}

/** The chart, and a table for each month. */
function daysOf(
  sessions: readonly SurveyedSession[],
  table: (heading: string, rows: readonly SpendingRow[]) => string,
  compared: boolean,
): string {
  const days = rowsBy(sessions, ({ day }) => day).sort((a, b) => b.name.localeCompare(a.name));
  const months = [...new Set(days.map(({ name }) => name.slice(0, 7)))].map((month, index) => {
    const own = days.filter(({ name }) => name.slice(0, 7) === month);
    const name = month && new Date(month).toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" });
    return opening(merged(name || "Date not recorded", own), table("Day", own), compared, index === 0);
  });
  return (
    dayChart(
      days.filter(({ name }) => name),
      compared,
    ) + months.join("\n")
  );
}

function sessionRows(sessions: readonly SurveyedSession[]): SpendingRow[] {
  const rows = sessions
    .filter(({ lines }) => lines.length > 0)
    .map(({ title, agent, project, id, lines, costs, withWeft }) => {
      const lastDay = lines
        .map(({ day }) => day)
        .sort()
        .at(-1);
      const detail = [AGENT_NAMES[agent], lastDay, project, id].filter(Boolean).join(" · ");
      return { name: title || "(no title)", detail, costs, withWeft: totalOf(withWeft) };
    });
  const sorted = dearestFirst(rows);
  const rest = sorted.splice(MOST_SESSIONS);
  return rest.length > 0 ? [...sorted, merged(counted(rest.length, "other session"), rest)] : sorted;
}

/** A line with a row's sums, which opens `content`. */
function opening({ name, costs, withWeft }: SpendingRow, content: string, compared: boolean, isOpen = false): string {
  const beside = compared ? `, with weft ${dollars(withWeft)}` : "";
  return `<details${isOpen ? " open" : ""}><summary>${text(name)}: <b>${dollars(totalOf(costs))}</b>${beside}</summary>${content}</details>`;
}

/** `whole` is the cost of all sessions. The dearest of `scale` fills the width of the bars. */
function tableOf(
  heading: string,
  rows: readonly SpendingRow[],
  whole: number,
  compared: boolean,
  scale = rows,
): string {
  const full = scale.reduce((most, { costs, withWeft }) => Math.max(most, totalOf(costs), withWeft), 0);
  const lines = rows.map((row) => {
    const { name, detail, costs, withWeft } = row;
    const cost = totalOf(costs);
    const change = cost > 0 ? signed(withWeft / cost - 1) : "–";
    const cells = [dollars(cost), percent(cost / whole), ...(compared ? [dollars(withWeft), change] : [])];
    const label = text(name) + (detail ? `<small>${text(detail)}</small>` : "");
    const numbers = cells.map((cell) => `<td class="number">${cell}</td>`).join("");
    return `<tr><th scope="row">${label}</th><td class="bars">${bar(row, full, compared)}</td>${numbers}</tr>`;
  });
  const columns = ["Cost", "Share", ...(compared ? ["With weft", "Change"] : [])];
  const headings = columns.map((name) => `<th class="number">${name}</th>`).join("");
  return `<table${compared ? ' class="compared"' : ""}><thead><tr><th>${heading}</th><th class="bars" aria-label="By cause"></th>${headings}</tr></thead>
<tbody>${lines.join("\n")}</tbody></table>`;
}

/** `+5%`, `−20%`, `0%`. */
function signed(change: number): string {
  return Math.abs(change) < 0.005 ? "0%" : (change > 0 ? "+" : "−") + percent(Math.abs(change));
}

function notes({ sessions, compared, problems }: SpendingReport): string[] {
  const unpriced = unpricedModels(sessions);
  return [
    unpriced.length > 0 && `Left out, with no known price: ${unpriced.join(", ")}.`,
    problems > 0 && `Some files or lines could not be read. The command gave ${counted(problems, "warning")}.`,
    "Costs are as billed, or else at list prices, which a subscription does not pay. Each request counts once, on whatever branch, and subagents are included. Days are those of the machine that wrote this page.",
    compared &&
      "weft's cost, the thin bar, is simulated: the recorded actions are played back, so it measures price, not quality. Sessions that weft ran count as billed. A session's saving is spread over its days and models by their cost.",
    "For one session in detail: weft context --session ID --html FILE",
  ].filter((note) => note !== false);
}
