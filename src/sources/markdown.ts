const FENCE = /^[ \t>]*(`{3,}(?=[^`]*$)|~{3,})/;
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
  if (!text.includes("@")) return [];
  const paths = markedLines(withoutComments(text))
    .filter(({ line, fenced }) => !fenced && line.includes("@"))
    .flatMap(({ line }) => [...line.replace(/``.*?``|`[^`]*`/g, "`").matchAll(MENTION)])
    .map(([, path = ""]) => path.replace(/#.*|[.,;:!?\]]+$/, "").replaceAll("\\ ", " "));
  return [...new Set(paths)].filter((path) => /[\\/]|\.\w+$|^[A-Z]{4,}$/.test(path));
}

/** The first paragraph that is not a heading, or else the first heading's words. */
export function firstParagraph(text: string): string {
  const prose = text.replace(/^#+ .*$/gm, "").trim();
  return (prose || text.trim().replace(/^#+ /, "")).split(/\n\s*\n/, 1)[0] ?? "";
}
