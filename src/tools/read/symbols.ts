import { suggestion } from "../../text/suggest.ts";
import { type Declaration, declarationsOf, namedBy, qualifiedName, symbolParts } from "../code/declarations.ts";
import { LANGUAGE_NAMES, languageOf } from "../code/languages.ts";
import { membersOutline, outlineText } from "../code/outline.ts";
import { countLines, firstLines, less, linesBetween, type OutputLimit, shareOf } from "../limits.ts";
import type { LineRange } from "./page.ts";

/** The share of the room that is kept for outlines and notes. */
const NOTES_SHARE = 0.15;

/** The text of the declarations that `symbols` name, in the file's order, each under its name and line range. */
export async function readSymbols(
  path: string,
  text: string,
  symbols: string[],
  { offset, limit }: LineRange,
  room: OutputLimit,
): Promise<string> {
  const declarations = await declarationsOf(path, text);
  if (!declarations) {
    const why = languageOf(path) ? "The file is minified or too large to parse" : `symbol is for ${LANGUAGE_NAMES}`;
    throw new Error(`${why}. Use search with context, or offset and limit`);
  }
  const notesRoom = shareOf(room, NOTES_SHARE);
  const missing = symbols.filter((symbol) => !namedBy(symbol, declarations).length);
  const notes = missing.map((symbol) => notDeclared(symbol, declarations));
  if (missing.length === symbols.length) {
    throw new Error(`${notes.join(" ")} It declares, by line:\n${outlineText(declarations, notesRoom) || "nothing"}`);
  }

  const wanted = new Set(symbols.flatMap((symbol) => namedBy(symbol, declarations)));
  const parts: string[] = [];
  const unshown: string[] = [];
  let left = shareOf(room, 1 - NOTES_SHARE);
  let reached = 0;
  for (const declaration of declarations.filter((each) => wanted.has(each))) {
    const { firstLine, endLine } = declaration;
    if (endLine <= reached) continue;
    const name = qualifiedName(declaration);
    const first = offset > firstLine && offset <= endLine ? offset : firstLine;
    const whole = linesBetween(text, first, endLine);
    const shown = firstLines(whole, { ...left, lines: Math.min(left.lines, limit) });
    if (shown !== whole && (!shown.endsWith("\n") || (parts.length > 0 && countLines(shown) < limit))) {
      unshown.push(`${name} (lines ${firstLine}-${endLine})`);
      continue;
    }
    reached = first + countLines(shown) - 1;
    let part = `[${name}, lines ${first}-${reached}]\n${shown.replace(/\r?\n$/, "")}`;
    if (shown !== whole) {
      const rest = declarations.filter((each) => each.endLine > reached);
      const members = membersOutline(declaration, rest, notesRoom);
      part += `\n[It ends at line ${endLine}. Go on with offset=${reached + 1}.]${members && `\n${members}`}`;
    }
    parts.push(part);
    left = less(left, part);
  }
  if (unshown.length) notes.push(`No room for ${unshown.join(", ")}. Read that on its own, or by offset.`);
  return [...parts, ...notes.map((note) => `[${note}]`)].join("\n");
}

function notDeclared(symbol: string, declarations: Declaration[]): string {
  const names = declarations.map(({ name }) => name);
  return `${symbol} is not declared in this file.${suggestion(symbolParts(symbol).at(-1) ?? symbol, names)}`;
}
