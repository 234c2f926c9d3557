import { CHARGES, keysOf, type PageData } from "../../../report/page/types.ts";
import { counted, dollars, grouped } from "../../../text/strings.ts";
import { button, element, percent, shareBar, sum, swatch } from "./element.ts";

const LARGEST_SHOWN = 7;

export function figures({ steps, bill, prompts }: PageData): HTMLElement {
  const sizes = steps.map((step) => sum(step.sizes));
  const [cacheRead = 0, cacheWrite = 0, input = 0] = bill.tokens;
  const misses = steps.filter(({ miss }) => miss).length;
  const cost = sum(bill.costs);
  const tiles = [
    [
      "Cost",
      cost > 0 ? dollars(cost) : "–",
      cost > 0 ? `${dollars(cost / steps.length)} a request` : "no prices recorded",
    ],
    ["Requests", grouped(steps.length), `for ${counted(prompts, "prompt")}`],
    ["Mean context", grouped(sum(sizes) / sizes.length), `at most ${grouped(sizes.reduce((a, b) => Math.max(a, b)))}`],
    ["From the cache", percent(cacheRead, cacheRead + cacheWrite + input), "of input tokens"],
    ["Cache misses", grouped(misses), bill.missCost > 0 ? `costing ${dollars(bill.missCost)}` : ""],
    ["Rebuilds", grouped(sum(steps.map(({ rebuilds }) => rebuilds.length))), "folds and checkpoints"],
  ];
  return element(
    "div",
    "figures",
    ...tiles.map(([name = "", value = "", detail = ""]) =>
      element("section", "", element("div", "dim", name), element("b", "", value), element("div", "dim", detail)),
    ),
  );
}

/** The first column names the row, and the others are numbers. */
function tableOf(headings: string[], rows: [Node, ...string[]][]): HTMLElement {
  const line = (tag: "th" | "td", cells: (Node | string)[]): HTMLElement =>
    element("tr", "", ...cells.map((cell, index) => element(tag, index > 0 ? "number" : "name", cell)));
  return element("table", "", line("th", headings), ...rows.map((row) => line("td", row)));
}

export function billSection({ bill: { tokens, costs } }: PageData): HTMLElement {
  const keys = keysOf(CHARGES);
  const weights = sum(costs) > 0 ? costs : tokens;
  const priced = (cost: number): string => (sum(costs) > 0 ? dollars(cost) : "–");
  const rows = keys.map((key, index): [Node, ...string[]] => [
    element("span", "", swatch(key), CHARGES[key]),
    grouped(tokens[index] ?? 0),
    priced(costs[index] ?? 0),
    percent(weights[index] ?? 0, sum(weights)),
  ]);
  rows.push([element("b", "", "In all"), grouped(sum(tokens)), priced(sum(costs)), ""]);
  const table = tableOf(["", "Tokens", "Cost", "Share"], rows);
  return element("section", "bill", element("h2", "", "The bill"), shareBar(keys, weights), table);
}

/** An item costs its size again in every request that holds it, so that is shown beside the size. */
export function largestSection({ rows, pieces, steps }: PageData, reveal: (row: number) => void): HTMLElement {
  const requests = new Map<number | undefined, number>();
  const held: number[] = [];
  for (const { keeps, adds } of steps) {
    held.length = keeps;
    for (const index of adds) held.push(index);
    for (const index of held) {
      const piece = pieces[index];
      if (piece && !piece.folded) requests.set(piece.row, (requests.get(piece.row) ?? 0) + 1);
    }
  }
  const sent = sum(steps.map(({ sizes }) => sum(sizes)));
  const lines = [...rows.entries()]
    .filter(([index]) => requests.has(index))
    .sort((a, b) => b[1].tokens - a[1].tokens)
    .slice(0, LARGEST_SHOWN)
    .map(([index, { kind, label, tokens }]): [Node, ...string[]] => {
      const times = requests.get(index) ?? 0;
      const link = button("link", label, `Show in the transcript: ${label}`, () => reveal(index));
      const share = `${((100 * tokens * times) / (sent || 1)).toFixed(1)}%`;
      return [element("span", "", swatch(kind), link), grouped(tokens), grouped(times), share];
    });
  const table = tableOf(["", "Tokens", "Times sent", "Of all input"], lines);
  return element("section", "largest", element("h2", "", "The largest items"), table);
}
