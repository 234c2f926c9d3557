import { KINDS, keysOf, type PageData, type PagePiece } from "../../../report/page/types.ts";
import { counted, dollars, grouped } from "../../../text/strings.ts";
import { button, element, shareBar, sum, swatch } from "./element.ts";

/** `select` shows a request, given its pieces. */
type Pane = { element: HTMLElement; select(request: number, pieces: readonly PagePiece[]): void };

export function piecesOf({ steps, pieces }: PageData, request: number): PagePiece[] {
  const held: number[] = [];
  for (const { keeps, adds } of steps.slice(0, request)) {
    held.length = keeps;
    for (const index of adds) held.push(index);
  }
  return held.flatMap((index) => pieces[index] ?? []);
}

/** An expandable line. Its text is added to the page only when it is first opened. */
function line(classes: string, heading: (Node | string)[], text: () => string): HTMLDetailsElement {
  const made = element("details", `line ${classes}`, element("summary", "", ...heading));
  made.addEventListener("toggle", () => made.append(element("pre", "", text() || "[no text]")), { once: true });
  return made;
}

function centre(list: HTMLElement, item: HTMLElement | undefined): void {
  if (!item) return;
  const top = item.offsetTop - list.scrollTop;
  if (top < 0 || top > list.clientHeight - 40) list.scrollTop = item.offsetTop - list.clientHeight / 2;
}

export function transcriptPane(
  { rows }: PageData,
  choose: (request: number) => void,
): Pane & { reveal(row: number): void } {
  const list = element("div", "lines");
  const lines = rows.map(({ kind, label, text, tokens, request }) => {
    const number = request
      ? button("request", `${request}`, `Show what the model saw in request ${request}`, () => choose(request))
      : element("span", "request");
    const size = element("span", "size", tokens > 0 ? grouped(tokens) : "");
    return list.appendChild(
      line(`is-${kind}`, [number, swatch(kind), element("span", "label", label), size], () => text),
    );
  });
  const key = element("p", "dim", "Choose a request by its number. Grey: not in it. Italic: a stub.");
  const pane = element("section", "pane transcript", element("h2", "", "Transcript"), key, list);
  return {
    element: pane,
    select(request: number, pieces: readonly PagePiece[]): void {
      const sent = new Map(pieces.map((piece) => [piece.row, piece.folded ? "folded" : "whole"]));
      const chosen = rows.findIndex((row) => row.request === request);
      for (const [index, { dataset }] of lines.entries())
        dataset.sent = index === chosen ? "answer" : (sent.get(index) ?? "no");
      centre(list, lines[chosen]);
    },
    reveal(row: number): void {
      lines[row]?.setAttribute("open", "");
      centre(list, lines[row]);
      pane.scrollIntoView();
    },
  };
}

export function requestPane({ steps, rows }: PageData, choose: (request: number) => void): Pane {
  const number = element("input", "");
  Object.assign(number, { type: "number", min: 1, max: steps.length, ariaLabel: "Request" });
  number.onchange = () => choose(number.valueAsNumber);
  const controls = element(
    "span",
    "controls",
    button("", "‹", "The request before", () => choose(number.valueAsNumber - 1)),
    number,
    button("", "›", "The request after", () => choose(number.valueAsNumber + 1)),
  );
  const facts = element("div", "facts");
  const list = element("div", "lines");
  const textOf = ({ before, quotes, row = -1, after = "" }: PagePiece): string =>
    before + (quotes ? rows[row]?.text : "") + after;
  return {
    element: element("section", "pane seen", element("h2", "", "What the model saw", controls), facts, list),
    select(request: number, pieces: readonly PagePiece[]): void {
      const step = steps[request - 1];
      if (!step) return;
      number.value = String(request);
      const { sizes, tokens, costs, scale, keeps, model, time, rebuilds, miss } = step;
      const usage = sum(tokens) > 0 ? [`${grouped(tokens[0] ?? 0)} from the cache`] : ["estimated"];
      const about = [...usage, ...(sum(costs) > 0 ? [dollars(sum(costs))] : []), model, `${time.slice(11, 19)} UTC`];
      facts.replaceChildren(
        element("p", "dim", element("b", "", counted(sum(sizes), "token")), ` · ${about.join(" · ")}`),
        shareBar(keysOf(KINDS), sizes),
        ...rebuilds.map((text) => element("p", "rebuilt", text)),
        ...(miss ? [element("p", "missed", miss)] : []),
      );
      list.replaceChildren();
      for (const [index, piece] of pieces.entries()) {
        const { layer, kind, label, folded } = piece;
        if (layer !== pieces[index - 1]?.layer) list.append(element("h3", "", layer));
        if (index === keeps && keeps > 0) list.append(element("div", "fresh", "new or changed from here on"));
        const tags = folded ? [element("span", "tag", "stub")] : [];
        const size = element("span", "size", grouped(piece.tokens * scale));
        const heading = [swatch(kind), element("span", "label", label), ...tags, size];
        list.append(line(`is-${kind}`, heading, () => textOf(piece)));
      }
      list.scrollTop = 0;
      if (rebuilds.length === 0) centre(list, list.querySelector<HTMLElement>(".fresh") ?? undefined);
    },
  };
}
