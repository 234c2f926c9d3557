import type { Explanation } from "../../../report/explain.ts";
import { counted } from "../../../text/strings.ts";
import { contextText, type Role } from "../../report/context-text.ts";
import { dotted, hint } from "../input/keys.ts";
import { visibleWidth } from "../pi-tui.ts";
import { LAYER_COLOURS } from "./gauge.ts";
import { cleanLines, visiblePrefix, wrap } from "./lines.ts";
import { type MarkdownPiece, pieceLines } from "./markdown.ts";
import { bold, type Colour, italic, NO_COLOURS, type Theme } from "./theme.ts";

/** How to lay a block out. `expanded` folds nothing. */
export type DrawOptions = { theme: Theme; width: number; expanded: boolean };

/** One part of the transcript. It is laid out once for the scrollback, and again whenever it is viewed in full. */
export type Block = {
  /** Omits the blank line before it: always for `continues`, and for `brief` after a one-line `brief` block. */
  joins?: "continues" | "brief";
  lines(look: DrawOptions): string[];
};

const PROMPT_LINES = 12;

export function foldNote(hidden: number, what: string, theme: Theme): string {
  return theme.fg("dim", dotted(`… ${counted(hidden, what)}`, hint("app.tools.expand", "expands")));
}

export function attachedBlock(names: readonly string[]): Block {
  return {
    joins: "continues",
    lines: ({ theme, width }) =>
      names.flatMap((name) => wrap(theme.fg("dim", `+ ${cleanLines(name).join(" ")}`), width)),
  };
}

/** `typed` is the prompt with its paste markers and command name, and `sent` is the same with those expanded. */
export function promptBlock(typed: string, attached: readonly string[], sent = typed): Block {
  return {
    lines({ theme, width, expanded }: DrawOptions): string[] {
      const all = cleanLines((expanded ? sent : typed).trimEnd());
      const shown = expanded ? all : all.slice(0, PROMPT_LINES).map((line) => visiblePrefix(line, width, 40));
      if (shown.length < all.length) shown.push(foldNote(all.length - shown.length, "more line", theme));
      const rows = wrap(shown.join("\n"), width - 1, `${bold(theme.fg("accent", "›"))} `);
      return [
        ...rows.map((row) => theme.band("userMessageBg", row)),
        ...attachedBlock(attached).lines({ theme, width, expanded }),
      ];
    },
  };
}

export function echoBlock(typed: string): Block {
  return {
    lines: ({ theme, width }) => wrap(theme.fg("muted", cleanLines(typed).join(" ")), width, theme.fg("accent", "› ")),
  };
}

export function ruleBlock(title: string): Block {
  const name = cleanLines(title).join(" ");
  return {
    lines: ({ theme, width }) =>
      wrap(`${theme.fg("muted", name)} ${theme.fg("borderMuted", "────")}`, width, theme.fg("borderMuted", "── ")),
  };
}

export function markdownBlock(pieces: readonly MarkdownPiece[], thinking: boolean): Block {
  return {
    lines: ({ theme, width }) =>
      thinking
        ? pieceLines(pieces, width, NO_COLOURS).map((line) => line && italic(theme.fg("thinkingText", line)))
        : pieceLines(pieces, width, theme),
  };
}

const TONES = {
  info: { mark: "·", colour: "dim" },
  rebuild: { mark: "◆", colour: "layerCheckpoint" },
  warning: { mark: "!", colour: "warning" },
  error: { mark: "✗", colour: "error" },
} as const;

export type Tone = keyof typeof TONES;

export function noticeBlock(tone: Tone, text: string): Block {
  const { mark, colour } = TONES[tone];
  const textColour = tone === "rebuild" ? "muted" : colour;
  return {
    joins: "brief",
    lines: ({ theme, width, expanded }) =>
      cleanLines(text).flatMap((line, index) =>
        // An address on a line of its own is left for the terminal to wrap, so that it can be copied whole.
        !expanded && /^https?:\/\/\S+$/.test(line)
          ? [line]
          : wrap(theme.fg(textColour, line), width, index === 0 ? theme.fg(colour, `${mark} `) : "  "),
      ),
  };
}

/** A table row that is too wide wraps under its last column if there is room, or else onto an indented line. */
function tableLines(lines: readonly string[], width: number): string[] {
  return lines.flatMap((line) => {
    if (visibleWidth(line) + 2 <= width) return [line && `  ${line}`];
    const lastColumn = line.trimEnd().lastIndexOf("  ") + 2;
    const start = line.slice(0, lastColumn);
    if (lastColumn < 2) return wrap(line, width);
    if (visibleWidth(start) < width * 0.6) return wrap(line.slice(lastColumn), width, `  ${start}`);
    return [...wrap(start.trimEnd(), width), ...wrap(line.slice(lastColumn), width, "      ")];
  });
}

export function textBlock(text: string): Block {
  return { lines: ({ width }) => tableLines(cleanLines(text), width) };
}

const ROLES: Record<Exclude<Role, "heading">, Colour> = {
  ...LAYER_COLOURS,
  reserved: "dim",
  free: "borderMuted",
  dim: "dim",
  warning: "warning",
};

export function contextBlock(explanation: Explanation): Block {
  return {
    lines({ theme, width, expanded }: DrawOptions): string[] {
      const paint = (role: Role, text: string): string =>
        role === "heading" ? bold(text) : theme.fg(ROLES[role], text);
      return contextText(explanation, { width: width - 2, all: expanded, paint })
        .split("\n")
        .flatMap((line) => {
          if (visibleWidth(line) + 2 <= width) return [line && `  ${line}`];
          const [, tokens = "", source, reason = ""] = /^( *[\d,-]+ {2,})(\S.*?) {2,}(.*)$/.exec(line) ?? [];
          if (!source) return wrap(line, width);
          return [`  ${tokens}${source}`, ...wrap(reason, width, " ".repeat(tokens.length + 4))];
        });
    },
  };
}
