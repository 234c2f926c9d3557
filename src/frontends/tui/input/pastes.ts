import { printable } from "../../../text/printable.ts";
import { counted } from "../../../text/strings.ts";

const MARKER = /\[paste #\d+ [^\]]{1,30}\]/g;
/** Larger text is folded into a marker. A `draft` is a prompt that comes back to be edited, so its limit is higher. */
const MOST_SHOWN = { paste: { lines: 10, characters: 1000 }, draft: { lines: 200, characters: 20_000 } };

type Kind = keyof typeof MOST_SHOWN;

export type Span = { start: number; end: number };

/**
 * The pasted texts that markers stand for. A number is never used twice, so a marker means the same in the editor,
 * the queue and the history.
 */
type Pastes = {
  /** The text itself if the editor can hold it unchanged, or else a marker for it. */
  fold(text: string, kind?: Kind): string;
  /** Puts back the text of every marker, or only of those of one kind. */
  expand(text: string, only?: Kind): string;
  markersIn(line: string): Span[];
};

export function createPastes(): Pastes {
  const texts = new Map<string, { text: string; kind: Kind }>();
  return {
    fold(text: string, kind: Kind = "paste"): string {
      const lines = text.replace(/\n$/, "").split("\n").length;
      const fits = lines <= MOST_SHOWN[kind].lines && text.length <= MOST_SHOWN[kind].characters;
      if (fits && !text.includes("\t") && !text.includes("[paste #") && printable(text) === text) return text;
      const size = lines > 1 ? `+${counted(lines, "line")}` : counted(text.length, "char");
      const marker = `[paste #${texts.size + 1} ${size}]`;
      texts.set(marker, { text, kind });
      return marker;
    },
    expand: (text, only) =>
      text.replace(MARKER, (marker) => {
        const folded = texts.get(marker);
        return folded && (only ?? folded.kind) === folded.kind ? folded.text : marker;
      }),
    markersIn: (line) =>
      [...line.matchAll(MARKER)]
        .filter(([marker]) => texts.has(marker))
        .map(({ index, 0: marker }) => ({ start: index, end: index + marker.length })),
  };
}

/** The text of a bracketed paste. Terminals send its line ends as returns, and some tmux settings as Ctrl+J. */
export function pastedText(data: string): string | undefined {
  if (!data.startsWith("\x1b[200~")) return undefined;
  return data.slice(6, -6).replaceAll("\x1b[106;5u", "\n").replace(/\r\n?/g, "\n");
}
