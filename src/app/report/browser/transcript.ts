import type { Form, PageData } from "../../../report/page/types.ts";
import { counted, grouped } from "../../../text/strings.ts";
import { button, element, jumpTo } from "./element.ts";
import { line } from "./line.ts";
import { controlOf, lazyList } from "./list.ts";
import type { Chosen } from "./request.ts";
import { excerpt, marked, matches, patternFor } from "./search.ts";

/** `box` is the search box, which the page places. `reveal` opens a row and goes to it. */
type Transcript = { element: HTMLElement; box: HTMLElement; select(chosen: Chosen): void; reveal(row: number): void };

const KEY = "A number shows that request. Grey: not in the chosen request.";

/** Every entry of the session, or those that match the search, each in the form that the chosen request holds it in. */
export function transcriptPane({ rows }: PageData, visit: (request: number) => void): Transcript {
  const list = lazyList("Transcript");
  const status = element("p", "dim", KEY);
  status.role = "status";
  const pane = element("section", "pane transcript", element("h2", "", "Transcript"), status, list.element);
  const box = element("input", "search");
  Object.assign(box, { type: "search", placeholder: "Search", ariaLabel: "Search the transcript" });
  let sent = new Map<number | undefined, { form: Form; tokens?: number }>();
  let answer = 0;
  let shown: number[] = [];

  function lineFor(index: number, pattern: RegExp | undefined): HTMLElement {
    const row = rows[index];
    if (!row) return element("div", "");
    const { label, text } = row;
    const held = sent.get(index);
    const request = row.request ?? (pattern && row.firstSent);
    const lead = request
      ? button("request", `${request}`, `Show what the model saw in request ${request}`, () => visit(request))
      : element("span", "request");
    const made = line({
      ...row,
      ...held,
      lead,
      label: pattern ? marked(label, pattern) : label,
      text: () => (pattern ? marked(text, pattern) : text),
    });
    if (pattern && label.search(pattern) < 0)
      made.firstElementChild?.append(element("span", "excerpt", ...excerpt(text, pattern)));
    made.dataset.sent = index === answer ? "answer" : (held?.form ?? "no");
    return made;
  }

  function draw(wanted: number): HTMLElement | undefined {
    const pattern = patternFor(box.value);
    shown = rows.flatMap((row, index) => (!pattern || matches(row, pattern) ? index : []));
    const found = `${grouped(shown.length)} of ${counted(rows.length, "entry", "entries")}`;
    status.textContent = pattern ? `Found in ${found}.` : KEY;
    list.show(shown.length, (at) => lineFor(shown[at] ?? -1, pattern));
    return list.reveal(
      Math.max(
        0,
        shown.findLastIndex((index) => index <= wanted),
      ),
    );
  }

  box.oninput = () => {
    draw(box.value.trim() ? 0 : answer);
    pane.scrollIntoView();
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    // Otherwise the same key would go on to toggle the line that gets the focus.
    event.preventDefault();
    open(list.reveal(0));
  };

  function open(found: HTMLElement | undefined): void {
    found?.setAttribute("open", "");
    if (found) jumpTo(pane, controlOf(found));
  }

  return {
    element: pane,
    box,
    select({ number, pieces }: Chosen): void {
      sent = new Map(pieces.flatMap(({ holds = [] }) => holds.map(([row, form]) => [row, { form }])));
      for (const { row, form, tokens } of pieces) sent.set(row, { form, tokens });
      answer = rows.findIndex((row) => row.request === number);
      draw(answer);
    },
    reveal(row: number): void {
      box.value = "";
      open(draw(row));
    },
  };
}
