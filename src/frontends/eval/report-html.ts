import { escapeHtml, htmlPage } from "../../app/report/html.ts";
import type { Comparison } from "../../eval/results/gate.ts";
import { METRICS, type Metric, valueText } from "../../eval/results/metrics.ts";
import { type EvalReport, trialsByTask } from "../../eval/results/report.ts";
import type { Trial } from "../../eval/results/results.ts";
import { counted, grouped } from "../../text/strings.ts";
import { comparisonText, headline, intervalText, LEGEND, MISSING, passesText } from "./report-text.ts";

const STYLE = `
section { overflow-x: auto }
table { table-layout: fixed; min-width: 34rem }
th:first-child { width: 38% }
td { vertical-align: top; overflow-wrap: anywhere }
small { display: block; color: var(--dim) }
svg { display: block; width: 100%; max-width: 18rem; height: 12px; overflow: visible }
line { stroke: var(--line); stroke-width: 2 }
line.interval { stroke: var(--accent); stroke-width: 6; opacity: .35 }
circle { fill: var(--accent) }
summary { cursor: pointer }
dl { margin: .4rem 0; padding-left: .7rem; border-left: 2px solid var(--line) }
dt { color: var(--dim); font-size: .85em }
dd { max-height: 14rem; margin: 0 0 .3rem; overflow: auto; font: .85em/1.4 var(--mono); white-space: pre-wrap }
.good { color: var(--good) }
.bad { color: var(--bad) }
`;

export function reportHtml(report: EvalReport, comparisons: readonly Comparison[]): string {
  const names = report.variants.map(({ name }) => name);
  const section = (title: string, rows: string[][]): string =>
    `<section><h2>${title}</h2><table><tr><th>${names.map((name) => `<th>${escapeHtml(name)}`).join("")}\n${rows
      .map((cells) => `<tr>${cells.map((cell) => `<td>${cell}`).join("")}`)
      .join("\n")}</table></section>`;
  const verdicts = comparisons.map(
    (each) => `<p class="${each.verdict === "held" ? "good" : "bad"}">${escapeHtml(comparisonText(each))}</p>`,
  );
  const groups = [...new Set(METRICS.map(({ group }) => group))].map((title) => {
    const rows = METRICS.filter(({ group }) => group === title).map((metric) => metricRow(metric, report));
    return section(title, rows);
  });
  const byTask = names.map((name) => trialsByTask(report, name));
  const tasks = report.tasks.map((task) => [
    escapeHtml(task),
    ...byTask.map((trials) => taskCell(trials.get(task) ?? [])),
  ]);
  const keys = new Set(report.variants.flatMap(({ settings }) => Object.keys(settings)));
  const settings = [...keys].map((key) =>
    [key, ...report.variants.map((variant) => JSON.stringify(variant.settings[key]) ?? "")].map(escapeHtml),
  );
  const title = `weft eval: ${report.suite}`;
  const body = [
    `<h1>${escapeHtml(title)}</h1><p>${escapeHtml(headline(report))}</p><p class="dim">${escapeHtml(LEGEND)}</p>`,
    verdicts.length > 0 ? `<section><h2>Against the baseline</h2>${verdicts.join("")}</section>` : "",
    ...groups,
    section("Tasks", tasks),
    section("Settings", settings),
  ];
  return htmlPage({ title, style: STYLE, body: body.join("\n") });
}

/** The variants share one scale, which starts at zero. */
function metricRow(metric: Metric, { variants, metrics }: EvalReport): string[] {
  const estimates = variants.map(({ name }) => metrics[name]?.[metric.id]);
  const largest = Math.max(...estimates.map((each) => Math.max(each?.value ?? 0, each?.interval?.[1] ?? 0)));
  const at = (value: number): string => `${((100 * value) / (metric.unit === "share" ? 1 : largest || 1)).toFixed(1)}%`;
  const line = (kind: string, from: string, to: string): string =>
    `<line class="${kind}" x1="${from}" x2="${to}" y1="6" y2="6"/>`;
  const cells = estimates.map((estimate) => {
    if (!estimate) return `<span class="dim">${MISSING}</span>`;
    const { value, interval, count } = estimate;
    const range = interval ? line("interval", at(interval[0]), at(interval[1])) : "";
    const plot = `<svg aria-hidden="true">${line("axis", "0", "100%")}${range}<circle cx="${at(value)}" cy="6" r="4"/></svg>`;
    return `<b>${valueText(metric, value)}</b> <span class="dim">${intervalText(metric, estimate)} n = ${grouped(count)}</span>${plot}`;
  });
  return [`${escapeHtml(metric.label)}<small>${escapeHtml(metric.definition)}</small>`, ...cells];
}

function taskCell(trials: readonly Trial[]): string {
  if (trials.length === 0) return `<span class="dim">${MISSING}</span>`;
  const kind = trials.every(({ passed }) => passed) ? "good" : "bad";
  return `<details><summary class="${kind}">${escapeHtml(passesText(trials))}</summary>${trials.map(trialDetails).join("")}</details>`;
}

function trialDetails(trial: Trial): string {
  const { repeat, answer, checkOutput, restored, session, measures } = trial;
  const facts = {
    [`Repeat ${repeat}`]: `${passesText([trial])}, ${counted(measures.requests, "request")}, ${counted(measures.rebuilds, "rebuild")}`,
    Answer: answer,
    "The check's output": checkOutput,
    "Put back before the check": restored.join("\n"),
    Session: session,
  };
  return `<dl>${Object.entries(facts)
    .map(([name, text]) => (text ? `<dt>${name}<dd>${escapeHtml(text)}` : ""))
    .join("")}</dl>`;
}
