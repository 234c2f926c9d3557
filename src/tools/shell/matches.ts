const SEARCHES = /(?<![\w-])(rg|[ef]?grep)\s/;
const MATCH = /^([^\s:]{0,300}[\w)\]]\.\w{1,10}):(\d+:.*)$/;
/** A smaller saving is not worth a layout that differs from the one asked for. */
const LEAST_SAVED_CHARACTERS = 1000;

/**
 * The output of `grep -n` or `rg -n` with each file named once, above its matches, as ripgrep does in a terminal. In a
 * long search the repeated paths are often most of the output. No match is changed or left out.
 */
export function matchesByFile(command: string, output: string): string {
  if (!SEARCHES.test(command)) return output;
  let current: string | undefined;
  const lines = output.split("\n").flatMap((line) => {
    // A line of context around a match has dashes in place of the colons.
    if (current && line.startsWith(`${current}-`) && /^\d+-/.test(line.slice(current.length + 1)))
      return line.slice(current.length + 1);
    const [, path, match = ""] = MATCH.exec(line) ?? [];
    const previous = current;
    current = path;
    // A numbered line from another command must not seem to belong to the file above it.
    if (!path) return previous && /^\d+[:-]/.test(line) ? ["", line] : line;
    return path === previous ? match : [path, match];
  });
  const grouped = lines.join("\n");
  return output.length - grouped.length >= LEAST_SAVED_CHARACTERS ? grouped : output;
}
