import { fittedSizes, sum } from "../../../report/apportion.ts";
import {
  KINDS,
  keysOf,
  type PageData,
  type PagePiece,
  type PageRequest,
  piecesAt,
} from "../../../report/page/types.ts";
import { counted, dateAndTime, dollars, grouped } from "../../../text/strings.ts";
import { about, button, element, shareBar } from "./element.ts";
import type { Incident } from "./incidents.ts";
import { line } from "./line.ts";
import { lazyList } from "./list.ts";

/** The request that the page shows. Each of its `pieces` has the size that it has in this request. */
export type Chosen = { number: number; step: PageRequest; pieces: PagePiece[] };

type Part = { element: HTMLElement; select(chosen: Chosen): void };

/** The request of this number, or the nearest that there is. */
export function chosenAt(report: PageData, wanted: number): Chosen | undefined {
  const number = Math.min(Math.max(1, Math.round(wanted)), report.steps.length);
  const step = report.steps[number - 1];
  if (!step) return undefined;
  const pieces = piecesAt(report, number).flatMap((index) => report.pieces[index] ?? []);
  const sizes = fittedSizes(pieces, step.fitting);
  return { number, step, pieces: pieces.map((piece, index) => ({ ...piece, tokens: sizes[index] ?? 0 })) };
}

/** The box for a request's number. Enter goes to that request, and the rest only choose it. */
export function requestBox(count: number, choose: (request: number) => void, visit: (request: number) => void): Part {
  const box = element("input", "");
  let current = count;
  const typed = (): number => (Number.isNaN(box.valueAsNumber) ? current : box.valueAsNumber);
  Object.assign(box, { type: "number", min: 1, max: count, ariaLabel: "Request" });
  box.onchange = () => choose(typed());
  box.onkeydown = ({ key }) => {
    if (key === "Enter") visit(typed());
  };
  const back = button("", "‹", "The request before", () => choose(current - 1));
  const forth = button("", "›", "The request after", () => choose(current + 1));
  return {
    element: element("span", "controls", element("span", "dim", "Request"), back, box, forth),
    select({ number }: Chosen): void {
      current = number;
      box.value = String(number);
    },
  };
}

export function requestPane(
  { rows }: PageData,
  incidents: readonly Incident[],
  explain: (incident: Incident) => void,
): Part {
  const heading = element("h2", "");
  const facts = element("div", "facts");
  const list = lazyList("The parts of the request");

  function lineFor({ pieces, step: { keeps } }: Chosen, index: number): HTMLElement {
    const piece = pieces[index];
    if (!piece) return element("div", "");
    const { layer, before, quotes, after = "" } = piece;
    const row = rows[piece.row ?? -1];
    return element(
      "div",
      "",
      index === keeps && keeps > 0 ? element("div", "fresh", "new or changed from here on") : "",
      layer === pieces[index - 1]?.layer ? "" : element("h3", "", layer),
      line({
        ...piece,
        label: piece.label ?? row?.label ?? "",
        text: () => before + (quotes ? row?.text : "") + after,
      }),
    );
  }

  return {
    element: element("section", "pane seen", heading, facts, list.element),
    select(chosen: Chosen): void {
      const { number, step, pieces } = chosen;
      const { sizes, keeps, model, time } = step;
      const own = incidents.filter(({ request }) => request === number);
      heading.textContent = `What the model saw in request ${number}`;
      facts.replaceChildren(
        element("p", "dim usage", ...usageOf(step)),
        element("p", "dim", `${model} · ${dateAndTime(time)}`),
        shareBar(keysOf(KINDS), sizes),
        ...own.map((incident) =>
          element(
            "p",
            incident.kind,
            `${incident.text} `,
            button("link", "Details", `Details: ${incident.text}`, () => explain(incident)),
          ),
        ),
      );
      list.show(pieces.length, (index) => lineFor(chosen, index));
      list.reveal(own.some(({ kind }) => kind === "rebuilt") ? 0 : Math.min(keeps, pieces.length - 1));
    },
  };
}

function usageOf({ tokens, cost, fitting: { total } }: PageRequest): (Node | string)[] {
  const [cached = 0, output = 0] = [tokens[0], tokens.at(-1)];
  if (sum(tokens) === output) return [element("b", "", `${about(total)} tokens`), " · estimated: no size was reported"];
  const rest = [`${grouped(cached)} from the cache`, `${grouped(output)} out`, ...(cost > 0 ? [dollars(cost)] : [])];
  return [element("b", "", counted(total, "token")), ` reported · ${rest.join(" · ")}`];
}
