import type { Form, TranscriptRow } from "../../../report/page/types.ts";
import { about, element, swatch } from "./element.ts";

/** One item of a list. `text` gives what it shows when opened, and is called only then. */
type Line = Pick<TranscriptRow, "kind" | "tokens"> & {
  label: string | (Node | string)[];
  lead?: Node;
  form?: Form;
  text(): string | (Node | string)[];
};

const TAGS: Record<Form, string> = {
  whole: "",
  "no-reasoning": "no reasoning",
  partial: "in part",
  stub: "stub",
  quoted: "in the checkpoint",
  shortened: "shortened",
};

export function line({ kind, tokens, label, lead, form = "whole", text }: Line): HTMLDetailsElement {
  const heading = [
    lead ?? "",
    swatch(kind),
    element("span", "label", ...[label].flat()),
    TAGS[form] && element("span", "tag", TAGS[form]),
    element("span", "size", tokens > 0 ? about(tokens) : ""),
  ];
  const made = element("details", `line is-${kind}`, element("summary", "", ...heading));
  const open = (): void => {
    const body = made.appendChild(element("pre", "", ...[text() || "[no text]"].flat()));
    body.scrollTop = (body.querySelector("mark")?.offsetTop ?? 0) - body.clientHeight / 3;
  };
  made.addEventListener("toggle", open, { once: true });
  return made;
}
