const FENCE = /^[ \t>]*(`{3,}(?=[^`]*$)|~{3,})/;
const CODE_SPAN = /``.*?``|`[^`]*`/g;
const MENTION = /(?<=^|[\s(（：，、*])@((?:\\ |[^\s`"'<>()（），。；：、！？*]){1,400})/g;

function markedLines(text: string): { line: string; fenced: boolean }[] {
  let open: string | undefined;
  return text.split("\n").map((line) => {
    const fence = FENCE.exec(line);
    const fenced = open !== undefined || fence !== null;
    if (open === undefined) open = fence?.[1];
    else if (fence?.[1]?.startsWith(open) && !line.slice(fence[0].length).trim()) open = undefined;
    return { line, fenced };
  });
}

/** Blanks the HTML comments that begin a line, keeping the line numbers. One that is never closed stays. */
export function withoutComments(text: string): string {
  if (!text.includes("<!--")) return text;
  const lines = markedLines(text);
  const lastClose = lines.findLastIndex(({ line }) => line.includes("-->"));
  let inside = false;
  const kept = lines.map(({ line, fenced }, index) => {
    inside ||= !fenced && index <= lastClose && line.trimStart().startsWith("<!--");
    if (!inside) return line;
    const close = line.indexOf("-->");
    inside = close < 0;
    return inside ? "" : line.slice(close + 3);
  });
  return kept.join("\n");
}

/** The `@path` mentions outside code that have the shape of a path: a slash, an extension, or capitals as in README. */
export function mentionedPaths(text: string): string[] {
  return mentionedWords(text).filter((path) => /[\\/]|\.\w+$|^[A-Z]{4,}$/.test(path));
}

/** All that follows an `@` outside code. */
export function mentionedWords(text: string): string[] {
  if (!text.includes("@")) return [];
  const paths = markedLines(withoutComments(text))
    .filter(({ line, fenced }) => !fenced && line.includes("@"))
    .flatMap(({ line }) => [...line.replace(CODE_SPAN, "`").matchAll(MENTION)])
    .map(([, path = ""]) => path.replace(/#.*|[.,;:!?\]]+$/, "").replaceAll("\\ ", " "));
  return [...new Set(paths)];
}

/** The text with each character of its code blocks and code spans replaced by a backtick. */
export function withCodeMasked(text: string): string {
  const masked = (code: string): string => "`".repeat(code.length);
  return markedLines(text)
    .map(({ line, fenced }) => (fenced ? masked(line) : line.replace(CODE_SPAN, masked)))
    .join("\n");
}

/** The first paragraph that is not a heading, or else the first heading's words. */
export function firstParagraph(text: string): string {
  const prose = text.replace(/^#+ .*$/gm, "").trim();
  return (prose || text.trim().replace(/^#+ /, "")).split(/\n\s*\n/, 1)[0] ?? "";
}
