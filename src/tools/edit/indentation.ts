/** The indentation that a model wrote for a line, and the one that the line has in the file. */
export type IndentPair = [written: string, actual: string];

/**
 * Gives a function that maps the model's indentation to the file's, learned from the lines that both have. Undefined if
 * they disagree on which lines are nested deeper, since the model then has the structure wrong.
 */
export function indentTranslator(pairs: IndentPair[]): ((indent: string) => string) | undefined {
  const known = new Map(pairs);
  if (pairs.every(([written, actual]) => written === actual)) return (indent) => indent;
  if (pairs.some(([written, actual]) => known.get(written) !== actual)) return undefined;
  if (new Set(known.values()).size < known.size) return undefined;

  const levels = [...known].sort(([a], [b]) => a.length - b.length);
  const [shallow = ["", ""], deep = shallow] = [levels[0], levels.at(-1)];
  const blank = deep[1][0] ?? deep[0][0] ?? " ";
  const [from, to] = deep[0].length > shallow[0].length ? [shallow, deep] : [["", ""] as const, deep];
  const sameUnit = levels.length === 1 && (deep[0][0] ?? blank) === blank;
  const scale = sameUnit ? 1 : (to[1].length - from[1].length) / (to[0].length - from[0].length);
  if (!(scale > 0)) return undefined;
  return (indent) => {
    const width = shallow[1].length + (indent.length - shallow[0].length) * scale;
    return known.get(indent) ?? blank.repeat(Math.max(0, Math.round(width)));
  };
}
