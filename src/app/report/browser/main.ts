import { CHARGES, KINDS, type PageData } from "../../../report/page/types.ts";
import { dollars, grouped } from "../../../text/strings.ts";
import { stackedChart } from "./chart.ts";
import { element, sum } from "./element.ts";
import { piecesOf, requestPane, transcriptPane } from "./panes.ts";
import { billSection, figures, largestSection } from "./summary.ts";

const report: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { steps } = report;
const isPriced = sum(report.bill.costs) > 0;

function short(tokens: number): string {
  return tokens >= 1000 ? `${tokens / 1000}k` : String(tokens);
}

function choose(wanted: number): void {
  const request = Math.min(Math.max(1, Math.round(wanted) || steps.length), steps.length);
  const pieces = piecesOf(report, request);
  for (const part of [context, cost, transcript, seen]) part.select(request, pieces);
  history.replaceState(undefined, "", `#${request}`);
}

const context = stackedChart({
  steps,
  names: KINDS,
  valuesOf: ({ sizes }) => sizes,
  height: 280,
  marked: true,
  format: grouped,
  formatTick: short,
  choose,
});
const cost = stackedChart({
  steps,
  names: CHARGES,
  valuesOf: ({ costs, tokens }) => (isPriced ? costs : tokens),
  height: 150,
  marked: false,
  format: isPriced ? dollars : grouped,
  formatTick: isPriced ? (value) => `$${Number(value.toPrecision(3))}` : short,
  choose,
});
const transcript = transcriptPane(report, choose);
const seen = requestPane(report, choose);
const key = [
  element("span", "rebuilt", "rebuild"),
  element("span", "missed", "cache miss"),
  "click to choose a request, drag to zoom, double-click to reset",
];

document.body.append(
  element("h1", "", report.title),
  element("p", "dim", report.subtitle),
  figures(report),
  element(
    "section",
    "charts",
    element("h2", "", "Tokens in each request", element("span", "key dim", ...key)),
    context.element,
    element("h2", "", isPriced ? "Cost of each request" : "Tokens reported for each request"),
    cost.element,
    ...report.notes.map((note) => element("p", "dim note", note)),
  ),
  element("div", "columns", billSection(report), largestSection(report, transcript.reveal)),
  element("div", "columns", transcript.element, seen.element),
);

function draw(): void {
  context.draw();
  cost.draw();
}

draw();
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
choose(Number(location.hash.slice(1)));
