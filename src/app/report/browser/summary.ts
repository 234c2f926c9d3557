import { sum } from "../../../report/apportion.ts";
import { CHARGES, KINDS, keysOf, type PageData } from "../../../report/page/types.ts";
import { inputPrice, promptSize } from "../../../report/page/uses.ts";
import { counted, dollars, grouped, oneLine, percent } from "../../../text/strings.ts";
import { about, button, element, shareBar, swatch } from "./element.ts";

const LARGEST_SHOWN = 10;
/** Less would be shown as no dollars at all. */
const LEAST_COST = 0.00005;

/** Where a finding or an item leads. */
type Links = { visit(request: number): void; reveal(row: number): void };

function percentOf(part: number, whole: number, digits = 0): string {
  return whole > 0 ? percent(part / whole, digits) : "–";
}

export function findingsSection({ findings, bill }: PageData, { visit, reveal }: Links): HTMLElement {
  const items = findings.map(({ text, advice, cost, tokens, request, row }) => {
    const amount = bill.cost > 0 ? dollars(cost) : grouped(tokens);
    const share = bill.cost > 0 ? `${percentOf(cost, bill.cost)} of the bill` : "tokens";
    const links = [
      request === undefined
        ? ""
        : button("link", `See request ${request}`, `See request ${request}`, () => visit(request)),
      row === undefined ? "" : button("link", "See it", `See it: ${text}`, () => reveal(row)),
    ];
    return element(
      "li",
      "",
      element("div", "amount", element("b", "", amount), element("span", "dim", share)),
      element("div", "", element("p", "", text), element("p", "dim", `${advice} `, ...links)),
    );
  });
  const note = findings.length > 1 ? element("span", "key", "Estimates, which may overlap") : "";
  const body = items.length > 0 ? element("ol", "", ...items) : element("p", "dim", "Nothing stands out.");
  return element("section", "findings", element("h2", "", "What could have been avoided", note), body);
}

export function figures({ steps, bill, prompts, rebuilds }: PageData): HTMLElement {
  const sizes = steps.map(({ fitting }) => fitting.total);
  const [cacheRead = 0, cacheWrite = 0, input = 0] = bill.tokens;
  const misses = steps.flatMap(({ miss }) => (miss && !miss.byRebuild ? miss.cost : []));
  const costing = (costs: number[]): string => (sum(costs) > 0 ? `costing ${dollars(sum(costs))}` : "");
  const { cost } = bill;
  const tiles = [
    [
      "Cost",
      cost > 0 ? dollars(cost) : "–",
      cost > 0 ? `${dollars(sum(steps.map((step) => step.cost)) / steps.length)} a request` : "no prices recorded",
    ],
    ["Requests", grouped(steps.length), `for ${counted(prompts, "prompt")}`],
    ["Mean context", grouped(sum(sizes) / sizes.length), `at most ${grouped(sizes.reduce((a, b) => Math.max(a, b)))}`],
    ["From the cache", percentOf(cacheRead, cacheRead + cacheWrite + input), "of input tokens"],
    ["Cache misses", grouped(misses.length), costing(misses)],
    ["Rebuilds", grouped(rebuilds.length), costing(rebuilds.map((each) => each.summaryCost + each.rewriteCost))],
  ];
  return element(
    "div",
    "figures",
    ...tiles.map(([name = "", value = "", detail = ""]) =>
      element("section", "", element("div", "dim", name), element("b", "", value), element("div", "dim", detail)),
    ),
  );
}

/** The first column names the row, and the others are numbers. A narrow screen shows their headings in each cell. */
function tableOf(headings: string[], rows: [Node | string, ...string[]][]): HTMLElement {
  const line = (tag: "th" | "td", cells: (Node | string)[]): HTMLElement => {
    const made = cells.map((cell, index) => element(tag, index > 0 ? "number" : "name", cell));
    for (const [index, { dataset }] of made.entries()) dataset.heading = headings[index];
    return element("tr", "", ...made);
  };
  return element("table", "", line("th", headings), ...rows.map((row) => line("td", row)));
}

export function billSection({ bill }: PageData): HTMLElement {
  const keys = keysOf(CHARGES);
  const isPriced = bill.cost > 0;
  const rowOf = (name: Node | string, tokens: number, cost: number): [Node | string, ...string[]] => [
    name,
    grouped(tokens),
    isPriced ? dollars(cost) : "–",
    isPriced ? percentOf(cost, bill.cost) : percentOf(tokens, sum(bill.tokens)),
  ];
  const charges = keys.map((key, index) =>
    rowOf(element("span", "", swatch(key), CHARGES[key]), bill.tokens[index] ?? 0, bill.costs[index] ?? 0),
  );
  const rest = bill.cost - sum(bill.costs);
  if (rest >= LEAST_COST) charges.push(rowOf("Not itemised", 0, rest));
  const purposes = bill.lines.map(({ label, tokens, cost }) => rowOf(label, tokens, cost));
  const total = rowOf(element("b", "", "In all"), sum(bill.tokens), bill.cost);
  return element(
    "section",
    "bill",
    element("h2", "", "The bill"),
    shareBar(keys, isPriced ? bill.costs : bill.tokens),
    tableOf(["By charge", "Tokens", "Cost", "Share"], charges),
    tableOf(["By purpose", "Tokens", "Cost", "Share"], [...purposes, total]),
  );
}

/** `read …/app/main.ts`: the end of a long path says most. */
function withShortPaths(label: string): string {
  return label.replace(/(?<=^|\s)\S{12,}(?=\/[^\s/]+\/[^\s/]+(?:\s|$))/g, "…");
}

/** An item costs its size again in every request that holds it, so they are ranked by all that they came to. */
export function largestSection({ rows, steps, uses, bill }: PageData, { reveal }: Links): HTMLElement {
  const input = sum(steps.map(({ fitting }) => fitting.total));
  const items = uses.slice(0, LARGEST_SHOWN).flatMap(({ row, ...use }) => {
    if (!rows[row]) return [];
    const { kind, label, tokens } = rows[row];
    const link = button("link", oneLine(withShortPaths(label), 56), `Show in the transcript: ${label}`, () =>
      reveal(row),
    );
    return { ...use, tokens, name: element("span", "", swatch(kind), link) };
  });
  const sent = sum(steps.map(promptSize));
  const prompt = {
    name: element("span", "", swatch("prompt"), KINDS.prompt),
    tokens: sent / steps.length,
    times: steps.length,
    sent,
    cost: sum(steps.map((step) => promptSize(step) * inputPrice(step))),
  };
  const lines = [prompt, ...items]
    .sort((a, b) => b.sent - a.sent)
    .slice(0, LARGEST_SHOWN)
    .map(({ name, tokens, times, sent, cost }): [Node, ...string[]] => [
      name,
      about(tokens),
      grouped(times),
      percentOf(sent, input, 1),
      ...(bill.cost > 0 ? [`~${dollars(cost)}`] : []),
    ]);
  const table = tableOf(["", "Tokens", "Times sent", "Of input", ...(bill.cost > 0 ? ["Cost"] : [])], lines);
  return element("section", "largest", element("h2", "", "The items that took most input"), table);
}
