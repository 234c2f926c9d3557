import { keysOf, type PageData, type PageRebuild, REBUILD_CHANGES } from "../../../report/page/types.ts";
import { cacheMissText } from "../../../report/rebuild-text.ts";
import { counted, dateAndTime, dollars, grouped } from "../../../text/strings.ts";
import { button, element, jumpTo } from "./element.ts";
import { line } from "./line.ts";
import { lazyList } from "./list.ts";

/** A cache miss or a rebuild. `kind` is also its CSS class. A rebuild after the last request has the next number. */
export type Incident = {
  kind: "missed" | "rebuilt";
  request: number;
  time: string;
  text: string;
  cost: number;
  /** What it is ordered by where there are no prices. */
  tokens: number;
  rebuild?: PageRebuild;
};

type Incidents = { element: HTMLElement; select(incident: Incident): void; explain(incident: Incident): void };

/** In the order that they happened. A miss that a rebuild caused is part of that rebuild. */
export function incidentsOf({ steps, rebuilds }: PageData): Incident[] {
  const made = rebuilds.map((rebuild): Incident => {
    const { request, time, text, summaryCost, rewriteCost } = rebuild;
    const tokens = steps[request - 1]?.miss?.tokens ?? 0;
    return { kind: "rebuilt", request, time, text, cost: summaryCost + rewriteCost, tokens, rebuild };
  });
  const misses = steps.flatMap(({ miss, time }, index): Incident[] =>
    miss && !miss.byRebuild
      ? [{ ...miss, kind: "missed", request: index + 1, time, text: cacheMissText({ ...miss, cost: 0 }) }]
      : [],
  );
  return [...made, ...misses].sort((a, b) => a.request - b.request);
}

/** One line that says where it was, what it was and what it cost. */
export function incidentText({ request, text, cost }: Incident, requests: number): string {
  return `${placeOf(request, requests)}: ${text}${cost > 0 ? ` It cost ${dollars(cost)}.` : ""}`;
}

function placeOf(request: number, requests: number): string {
  return request > requests ? "After the last request" : `Request ${request}`;
}

/** The misses and rebuilds by cost, beside the details of one. `explain` selects one and goes to its details. */
export function incidentPanes(
  report: PageData,
  incidents: readonly Incident[],
  visit: (request: number) => void,
): Incidents {
  const { steps, rows } = report;
  const ranked = incidents.toSorted((a, b) => b.cost - a.cost || b.tokens - a.tokens);
  const list = lazyList("Cache misses and rebuilds");
  const items = lazyList("What the rebuild changed");
  const facts = element("div", "facts");
  const details = element("section", "pane short details", facts, items.element);
  const buttons = new Map<Incident, HTMLElement>();
  let selected: Incident | undefined;

  function entryFor(incident: Incident | undefined): HTMLElement {
    if (!incident) return element("div", "");
    const { kind, request, text, cost } = incident;
    const made = button("incident", "", incidentText(incident, steps.length), () => explain(incident));
    made.ariaCurrent = String(incident === selected);
    made.append(
      element("span", `number ${kind}`, request > steps.length ? "end" : String(request)),
      element("span", "label", text),
      element("b", "size", cost > 0 ? dollars(cost) : ""),
    );
    buttons.set(incident, made);
    return element("div", "", made);
  }

  function showChanges(rebuild: PageRebuild | undefined): void {
    const groups = keysOf(REBUILD_CHANGES).map((key) => ({
      name: REBUILD_CHANGES[key],
      held: rebuild?.changes[key] ?? [],
    }));
    const summary = { name: "The checkpoint", held: rebuild?.checkpoint === undefined ? [] : [rebuild.checkpoint] };
    const lines = [summary, ...groups].flatMap(({ name, held }) =>
      held.flatMap((index, at) => {
        const heading = at > 0 ? "" : held === summary.held ? name : `${name}: ${grouped(held.length)}`;
        return rows[index] ? { heading, row: rows[index] } : [];
      }),
    );
    items.element.hidden = lines.length === 0;
    items.show(lines.length, (index) => {
      const { heading, row } = lines[index] ?? {};
      return element(
        "div",
        "",
        heading ? element("h3", "", heading) : "",
        row ? line({ ...row, text: () => row.text }) : "",
      );
    });
  }

  function select(incident: Incident): void {
    const { kind, request, time, text, cost, rebuild } = incident;
    selected = incident;
    for (const [each, made] of buttons) made.ariaCurrent = String(each === incident);
    list.reveal(ranked.indexOf(incident));
    const link = button("link", "Show the request", `Show request ${request}`, () => visit(request));
    const price = cost > 0 ? `It cost ${dollars(cost)} more than reading those tokens from the cache would have.` : "";
    facts.replaceChildren(
      element("h2", "", placeOf(request, steps.length), request > steps.length ? "" : link),
      element("p", "dim", dateAndTime(time)),
      element("p", kind, text),
      element("p", "dim", rebuild ? rebuildFacts(rebuild) : price),
    );
    showChanges(rebuild);
  }

  function explain(incident: Incident): void {
    select(incident);
    jumpTo(details);
  }

  list.show(ranked.length, (index) => entryFor(ranked[index]));
  if (ranked[0]) select(ranked[0]);
  const heading = element("h2", "", "Cache misses and rebuilds, by cost");
  const panes = element("div", "columns", element("section", "pane short incidents", heading, list.element), details);
  return { element: ranked.length > 0 ? panes : element("div", ""), select, explain };
}

function rebuildFacts({ summaryCost, rewriteCost, changes, untouched }: PageRebuild): string {
  const { left = [], stub = [], quoted = [] } = changes;
  return [
    summaryCost > 0 && `Its summary cost ${dollars(summaryCost)}.`,
    rewriteCost > 0 && `Writing the cache again cost ${dollars(rewriteCost)}.`,
    `Items that left: ${grouped(left.length)}. New stubs: ${grouped(stub.length)}. Untouched: ${grouped(untouched)}.`,
    quoted.length > 0 && `The checkpoint holds ${counted(quoted.length, "message")} of yours word for word.`,
  ]
    .filter(Boolean)
    .join(" ");
}
