import { sum } from "../../../report/apportion.ts";
import { CHARGES, KINDS, type PageData } from "../../../report/page/types.ts";
import { dollars, grouped } from "../../../text/strings.ts";
import { stackedChart } from "./chart.ts";
import { about, element, jumpTo } from "./element.ts";
import { type Incident, incidentPanes, incidentsOf } from "./incidents.ts";
import { markersFor } from "./markers.ts";
import { chosenAt, requestBox, requestPane } from "./request.ts";
import { billSection, figures, findingsSection, largestSection } from "./summary.ts";
import { transcriptPane } from "./transcript.ts";

const report: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { steps } = report;
const isPriced = sum(report.bill.costs) > 0;

function short(tokens: number): string {
  return tokens >= 1000 ? `${tokens / 1000}k` : String(tokens);
}

/** `$0.50`, `$0.005`. */
function shortDollars(amount: number): string {
  return `$${amount.toFixed(8).replace(/(?<=\.\d{2,})0+$/, "")}`;
}

/** Makes every part of the page show a request, or the nearest that there is, and gives its number. */
function show(wanted: number): number | undefined {
  const chosen = chosenAt(report, wanted);
  if (chosen) for (const part of [context, cost, box, transcript, seen]) part.select(chosen);
  return chosen?.number;
}

/** Shows a request and puts it in the address. */
function choose(wanted: number): void {
  history.replaceState(undefined, "", `#${show(wanted)}`);
}

/** Chooses a request and goes to what the model saw in it. */
function visit(wanted: number): void {
  choose(wanted);
  jumpTo(seen.element);
}

function pick(incident: Incident): void {
  choose(incident.request);
  causes.select(incident);
}

function followLink(): void {
  if (/^#\d+$/.test(location.hash)) visit(Number(location.hash.slice(1)));
}

const incidents = incidentsOf(report);
const causes = incidentPanes(report, incidents, visit);
const box = requestBox(steps.length, choose, visit);
const transcript = transcriptPane(report, visit);
const seen = requestPane(report, incidents, causes.explain);
const links = { visit, reveal: transcript.reveal };
const titles = {
  context: "Tokens in each request",
  cost: isPriced ? "Cost of each request" : "Tokens reported for each request",
};
const context = stackedChart({
  title: titles.context,
  steps,
  names: KINDS,
  valuesOf: ({ sizes }) => sizes,
  height: 250,
  markers: markersFor(incidents, steps.length, { pick, explain: causes.explain }),
  format: about,
  formatTotal: (total, { tokens }) => (sum(tokens.slice(0, -1)) > 0 ? grouped(total) : about(total)),
  formatTick: short,
  choose,
  visit,
});
const cost = stackedChart({
  title: titles.cost,
  steps,
  names: CHARGES,
  valuesOf: ({ costs, tokens }) => (isPriced ? costs : tokens),
  height: 150,
  format: isPriced ? dollars : grouped,
  formatTotal: isPriced ? dollars : grouped,
  formatTick: isPriced ? shortDollars : short,
  choose,
  visit,
});
const key = [
  element("span", "rebuilt", "rebuild"),
  element("span", "missed", "cache miss"),
  "click to choose a request, drag to zoom, double-click to reset",
];
const notes = ["A size with ~ is an estimate, fitted to what the provider reported.", ...report.notes];

document.body.append(
  element("h1", "", report.title),
  element("p", "dim", report.subtitle),
  element("nav", "toolbar", transcript.box, box.element),
  findingsSection(report, links),
  figures(report),
  element(
    "section",
    "charts",
    element("h2", "", titles.context, element("span", "key dim", ...key)),
    context.element,
    element("h2", "", titles.cost),
    cost.element,
    element("p", "dim note", notes.join(" ")),
  ),
  element("div", "columns uneven", billSection(report), largestSection(report, links)),
  causes.element,
  element("div", "columns", transcript.element, seen.element),
);

function draw(): void {
  context.draw();
  cost.draw();
}

draw();
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
show(steps.length);
// Otherwise a reload would scroll back to where the page was, and away from the request in its address.
history.scrollRestoration = "manual";
followLink();
addEventListener("hashchange", followLink);
