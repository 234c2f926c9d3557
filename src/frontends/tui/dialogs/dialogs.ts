import type { Inquiry, InquiryAnswer } from "../../../loop/ask.ts";
import { clean, inputRow, wrap } from "../draw/lines.ts";
import { bold, type Theme } from "../draw/theme.ts";
import { dotted, hint, pressed } from "../input/keys.ts";
import { type MenuRow, menuLines, moveSelection } from "../input/menu.ts";
import { pastedText } from "../input/pastes.ts";
import { decodePrintableKey, fuzzyFilter, Input } from "../pi-tui.ts";
import type { Size } from "../screen.ts";

/** Takes the editor's place, and its keys, until it has an answer. */
export type Dialog = { lines(size: Size, theme: Theme): string[]; key(data: string): void };

/** Makes a dialog that ends by calling `done`, with nothing if it was cancelled. */
export type Ask<T> = (done: (answer?: T) => void) => Dialog;

const MOST_ROWS = 12;

function heading(title: string, width: number, theme: Theme): string[] {
  return wrap(bold(clean(title)), width, theme.fg("accent", "? "));
}

function field(): { input: Input; key(data: string): void; line(width: number, theme: Theme): string } {
  const input = new Input({ prompt: "" });
  input.focused = true;
  return {
    input,
    key(data: string): void {
      const pasted = pastedText(data);
      input.handleInput(pasted === undefined ? data : `\x1b[200~${clean(pasted).replaceAll("\n", " ")}\x1b[201~`);
    },
    line: (width, theme) =>
      theme.band("userMessageBg", `${theme.fg("accent", "›")} ${inputRow(input.render(width - 3).join(""))}`),
  };
}

/** Rows with every word of the query, in their own order, which matters in a tree. Fuzzy matches only if none has. */
function matching<T extends MenuRow>(rows: readonly T[], query: string): readonly T[] {
  const text = ({ label, description = "" }: MenuRow): string => `${label} ${description}`.toLowerCase();
  const words = query.toLowerCase().split(/\s+/);
  const exact = rows.filter((row) => words.every((word) => text(row).includes(word)));
  return exact.length > 0 ? exact : fuzzyFilter([...rows], query, text);
}

/** A list that is filtered by typing. */
export function picker<T extends MenuRow>(title: string, rows: readonly T[]): Ask<T> {
  return (done) => {
    const search = field();
    let shown = rows;
    const initial = rows.findIndex(({ current }) => current);
    let selected = Math.max(0, initial);
    return {
      key(data: string): void {
        const moved = moveSelection(data, selected, shown.length, MOST_ROWS);
        if (moved !== undefined) selected = moved;
        else if (pressed(data, "app.history.search")) selected = (selected + 1) % Math.max(1, shown.length);
        else if (pressed(data, "tui.select.cancel")) done();
        else if (!pressed(data, "tui.select.confirm")) {
          const query = search.input.getValue();
          search.key(data);
          if (search.input.getValue() !== query) [shown, selected] = [matching(rows, search.input.getValue()), 0];
        } else if (shown.length > 0) done(shown[selected]);
      },
      lines({ width, height }: Size, theme: Theme): string[] {
        const top = heading(title, width, theme);
        const room = Math.max(1, Math.min(MOST_ROWS, height - top.length - 4));
        const place =
          shown.length === 0 ? "nothing matches" : shown.length > room && `${selected + 1} of ${shown.length}`;
        return [
          ...top,
          search.line(width, theme),
          ...menuLines(shown, selected, { width, height: room, theme }),
          theme.fg("dim", `  ${dotted(place, !place && "type to search", hint("tui.select.cancel", "cancels"))}`),
        ];
      },
    };
  };
}

/** A few answers, each with its own key. The text is wrapped and never cut, since the user is agreeing to it. */
export function choice<T extends { key: string; label: string }>(
  title: string,
  detail: string,
  answers: readonly T[],
): Ask<T> {
  return (done) => {
    let selected = 0;
    return {
      key(data: string): void {
        const typed = (decodePrintableKey(data) ?? data).toLowerCase();
        const answer = pressed(data, "tui.select.confirm")
          ? answers[selected]
          : answers.find(({ key }) => key === typed);
        if (answer || pressed(data, "tui.select.cancel")) done(answer);
        else selected = moveSelection(data, selected, answers.length, answers.length) ?? selected;
      },
      lines: ({ width }, theme) => [
        ...heading(title, width, theme),
        ...wrap(theme.fg("muted", clean(detail)), width),
        "",
        ...answers.flatMap(({ key, label }, index) =>
          index === selected
            ? wrap(theme.fg("accent", bold(clean(label))), width, theme.fg("accent", `→ ${key}  `))
            : wrap(clean(label), width, theme.fg("dim", `  ${key}  `)),
        ),
      ],
    };
  };
}

export function textPrompt(title: string, help: string): Ask<string> {
  return (done) => {
    const text = field();
    return {
      key(data: string): void {
        if (pressed(data, "tui.select.confirm")) done(text.input.getValue().trim());
        else if (pressed(data, "tui.select.cancel")) done();
        else text.key(data);
      },
      lines: ({ width }, theme) => [
        ...heading(title, width, theme),
        text.line(width, theme),
        ...wrap(theme.fg("dim", help), width),
      ],
    };
  };
}

/** Choices to move through, or to tick with Space, and a line for free text. What is typed wins over the selection. */
export function inquiryDialog(inquiry: Inquiry): Ask<InquiryAnswer> {
  const { title, detail, choices = [], several, freeText } = inquiry;
  return (done) => {
    const own = field();
    const ticked = new Set<number>();
    let selected = 0;
    const typed = (): string => own.input.getValue().trim();
    const chosen = (): number[] =>
      [...choices.keys()].filter((index) => (several ? ticked.has(index) : index === selected && !typed()));
    return {
      key(data: string): void {
        const moved = moveSelection(data, selected, choices.length, MOST_ROWS);
        const ticks = several && !typed() && (decodePrintableKey(data) ?? data) === " ";
        if (moved !== undefined) selected = moved;
        else if (pressed(data, "tui.select.cancel")) done("declined");
        else if (pressed(data, "tui.select.confirm")) done({ chosen: chosen(), text: typed() });
        else if (ticks && !ticked.delete(selected)) ticked.add(selected);
        else if (!ticks && freeText) own.key(data);
      },
      lines({ width, height }: Size, theme: Theme): string[] {
        const muted = (text: string | undefined): string[] => (text ? wrap(theme.fg("muted", clean(text)), width) : []);
        const top = [...heading(title, width, theme), ...muted(detail), ""];
        const rows = choices.map(({ label }, index) => ({
          label: several ? `[${ticked.has(index) ? "x" : " "}] ${label}` : label,
        }));
        const room = Math.max(3, Math.min(MOST_ROWS, height - top.length - 6));
        const help = dotted(
          rows.length > room && `${selected + 1} of ${rows.length}`,
          several && "space ticks",
          freeText && rows.length > 0 && "or type an answer",
          hint("tui.select.confirm", "answers"),
          hint("tui.select.cancel", "declines"),
        );
        return [
          ...top,
          ...menuLines(rows, typed() && !several ? -1 : selected, { width, height: room, theme }),
          ...muted(choices[selected]?.description),
          ...(freeText ? [own.line(width, theme)] : []),
          ...wrap(theme.fg("dim", help), width),
        ];
      },
    };
  };
}
