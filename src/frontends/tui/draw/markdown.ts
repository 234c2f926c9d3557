import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui/dist/components/markdown.js";
import { setCapabilities } from "@earendil-works/pi-tui/dist/terminal-image.js";
import { highlight } from "./highlight.ts";
import { clean, wrap } from "./lines.ts";
import { bold, italic, strikethrough, type Theme, underline } from "./theme.ts";

// Markdown is read a line at a time, so that each line can go into the scrollback as soon as it has arrived.

// A link shows its address, so that a reply cannot hide where it leads.
setCapabilities({ images: null, trueColor: false, hyperlinks: false });

/** Lines that can be laid out without what follows. `before` is the code above, needed to colour multi-line tokens. */
export type MarkdownPiece =
  | { kind: "line"; text: string }
  | { kind: "table"; rows: string[] }
  | { kind: "code"; text: string; language: string; indent: number; before: string[] };

export type MarkdownReader = {
  /** The pieces that `text` completes. */
  add(text: string): MarkdownPiece[];
  /** What has arrived and may still change. */
  rest(): MarkdownPiece[];
};

type Fence = { mark: string; language: string; indent: number; before: string[] };
type State = { fence: Fence | undefined; rows: string[]; started: boolean; blankPending: boolean };

const CODE_CONTEXT_LINES = 30;
const MOST_PARSED_CHARACTERS = 5000;
const MOST_TABLE_ROWS = 500;
const MARGIN = "  ";

export function markdownReader(): MarkdownReader {
  const state: State = { fence: undefined, rows: [], started: false, blankPending: false };
  let partial = "";
  return {
    add(text: string): MarkdownPiece[] {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      return lines.flatMap((line) => read(state, clean(line)));
    },
    rest(): MarkdownPiece[] {
      const trial = { ...state, rows: [...state.rows], fence: state.fence && { ...state.fence } };
      return [...(partial ? read(trial, clean(partial)) : []), ...endTable(trial)];
    },
  };
}

export function markdownPieces(text: string): MarkdownPiece[] {
  const reader = markdownReader();
  return [...reader.add(text), ...reader.rest()];
}

function read(state: State, line: string): MarkdownPiece[] {
  const [, spaces = "", mark = "", info = ""] = /^( *)(`{3,}|~{3,})([^`]*)$/.exec(line) ?? [];
  const { fence } = state;
  if (fence && mark.startsWith(fence.mark) && !info.trim() && spaces.length < fence.indent + 4) {
    state.fence = undefined;
    state.blankPending = true;
    return [];
  }
  if (fence) {
    const { language, indent, before } = fence;
    const text = line.slice(Math.min(indent, line.length - line.trimStart().length));
    fence.before = [...before.slice(1 - CODE_CONTEXT_LINES), text];
    return [...blank(state), { kind: "code", text, language, indent, before }];
  }
  if (line.trimStart().startsWith("|") && state.rows.length < MOST_TABLE_ROWS) {
    state.rows.push(line.trim());
    return [];
  }
  const table = endTable(state);
  if (mark) state.fence = { mark, language: info.trim().split(/[\s:{]/)[0] ?? "", indent: spaces.length, before: [] };
  if (!mark && line.trim()) return [...table, ...blank(state), { kind: "line", text: line }];
  state.blankPending = true;
  return table;
}

/** Blank lines are held back, so that none starts or ends a reply and several count as one. */
function blank(state: State): MarkdownPiece[] {
  const pending = state.blankPending && state.started;
  state.blankPending = false;
  state.started = true;
  return pending ? [{ kind: "line", text: "" }] : [];
}

function endTable(state: State): MarkdownPiece[] {
  return state.rows.length > 0 ? [...blank(state), { kind: "table", rows: state.rows.splice(0) }] : [];
}

/** Code is left for the terminal to wrap, so that a long command can be copied whole. */
export function pieceLines(pieces: readonly MarkdownPiece[], width: number, theme: Theme): string[] {
  const lines: string[][] = [];
  let code: Extract<MarkdownPiece, { kind: "code" }>[] = [];
  for (const [index, piece] of pieces.entries()) {
    if (piece.kind === "line") lines.push(proseLines(piece.text, width, theme));
    else if (piece.kind === "table") lines.push(tableLines(piece.rows, width, theme));
    else {
      code.push(piece);
      if (pieces[index + 1]?.kind === "code") continue;
      const coloured = highlight([...(code[0]?.before ?? []), ...code.map(({ text }) => text)], piece.language, theme);
      lines.push(coloured.slice(-code.length).map((line) => line && " ".repeat(piece.indent + 4) + line));
      code = [];
    }
  }
  return lines.flat();
}

/** The parser drops the cells that the header has no column for, so such a table shows as it was written. */
function tableLines(rows: readonly string[], width: number, theme: Theme): string[] {
  const escaped = rows.map((row) => row.replace(/`[^`]*`/g, (code) => code.replace(/\\?\|/g, "\\|")));
  const [columns = 0, ...cells] = escaped.map((row) => row.replace(/(?<!\\)\|$/, "").split(/(?<!\\)\|/).length);
  if (cells.some((count) => count > columns)) return rows.flatMap((row) => proseLines(row, width, theme));
  return renderMarkdown(escaped, width - 2, theme).map((line) => MARGIN + line);
}

function proseLines(line: string, width: number, theme: Theme): string[] {
  if (!line) return [""];
  if (/^ {0,3}([-*_])( ?\1){2,80} *$/.test(line))
    return [MARGIN + theme.fg("borderMuted", "─".repeat(Math.min(24, width - 2)))];
  const [, title] = /^ {0,3}#{1,6} +(.*)$/.exec(line) ?? [];
  if (title) return wrap(bold(theme.fg("mdHeading", inline(title, theme))), width);
  const [lead = "", spaces = "", quote = "", bullet = "", box = ""] =
    /^( *)((?:> ?){0,8})(?:([-*+]|\d{1,9}[.)]) +(\[[ xX]\] )?)?/.exec(line) ?? [];
  const margin = MARGIN + spaces.slice(0, width / 3) + theme.fg("borderMuted", quote.replace(/> ?/g, "│ "));
  const done = /x/i.test(box);
  const mark = box ? (done ? "✓ " : "○ ") : bullet && `${bullet.length === 1 ? "•" : bullet} `;
  const text = inline(line.slice(lead.length), theme);
  return wrap(
    quote || done ? theme.fg("mdQuote", text) : text,
    width,
    margin + theme.fg(done ? "success" : "mdListBullet", mark),
    margin + " ".repeat(mark.length),
  );
}

function inline(text: string, theme: Theme): string {
  if (!/[*_`[~\\]/.test(text) || text.length > MOST_PARSED_CHARACTERS) return text;
  // The leading word keeps the parser from taking the line for a block, such as a link's definition, that shows nothing.
  return renderMarkdown([`x ${text}`], text.length * 4 + 20, theme)
    .join(" ")
    .slice(2);
}

function renderMarkdown(lines: readonly string[], width: number, theme: Theme): string[] {
  const muted = (text: string): string => theme.fg("dim", text);
  const style: MarkdownTheme = {
    heading: bold,
    link: (text) => theme.fg("mdLink", text),
    linkUrl: (text) => theme.fg("mdLinkUrl", text),
    code: (text) => (theme.fg("mdCode", text) === text ? `\`${text}\`` : theme.fg("mdCode", text)),
    codeBlock: muted,
    codeBlockBorder: muted,
    quote: muted,
    quoteBorder: muted,
    hr: muted,
    listBullet: muted,
    bold,
    italic,
    strikethrough,
    underline,
  };
  // LaTeX is off, since a dollar sign in an agent's reply is nearly always shell syntax.
  return new Markdown(lines.join("\n"), 0, 0, style, undefined, { renderLatex: false })
    .render(Math.max(4, width))
    .map((line) => line.trimEnd().replace(/[─│┌┬┐├┼┤└┴┘]+/g, (rule) => theme.fg("borderMuted", rule)));
}
