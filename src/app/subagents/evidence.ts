import { resolve, sep } from "node:path";
import { counted, oneLine } from "../../text/strings.ts";

export type EvidenceFiles = {
  workspace: string;
  /** The files that the child touched, used to resolve a citation that gives only a file's name. */
  touched: readonly string[];
  /** A file's text, if the model may see it. */
  readFile(path: string): string | undefined;
};

/** `path:12`, `path:12-20` or `path:12:5`, perhaps in backticks, and then perhaps a quotation in backticks. */
const CITATION =
  /(?<![\p{L}\p{N}_./\\@~:-])(`?)((?:[A-Za-z]:(?=\\))?[\p{L}\p{N}_./\\@~-]{1,400}):(\d+)(?:[-–](\d+)|:\d+)?\1(?: `([^`\n]+)`)?/gu;
const FILE_LIKE = /[/\\]|\.(?!(?:com|org|net|io|dev|local)$)[a-z]\w*$/i;
/** Models often count a line or two wrongly, and the reader still finds the place. */
const SLACK_LINES = 2;
const MAX_SHOWN = 10;

/** One line on whether the places that a report cites exist, and hold what it quotes. Empty if it cites none. */
export function checkEvidence(report: string, source: EvidenceFiles): string {
  const files = new Map<string, string[] | undefined>();
  const faults = new Map<string, string | undefined>();
  for (const [citation, , name = "", first, last = first, quote] of report.matchAll(CITATION)) {
    if (!files.has(name)) files.set(name, linesOf(name, source));
    const lines = files.get(name);
    if (!lines && !FILE_LIKE.test(name)) continue;
    const fault = lines ? faultIn(lines, Number(first), Number(last), quote) : "no such file can be read";
    faults.set(citation, fault && `${oneLine(citation, 160)} (${fault})`);
  }
  if (faults.size === 0) return "";
  const wrong = [...faults.values()].filter(Boolean);
  const held = `Checked against the files: ${faults.size - wrong.length} of ${counted(faults.size, "citation")} found.`;
  return wrong.length === 0 ? held : `${held} Not found: ${wrong.slice(0, MAX_SHOWN).join("; ")}`;
}

function linesOf(name: string, { workspace, touched, readFile }: EvidenceFiles): string[] | undefined {
  const [namesake, ...others] = touched.filter((path) => path.endsWith(sep + name.replaceAll("/", sep)));
  const text = readFile(resolve(workspace, name)) ?? (namesake && others.length === 0 ? readFile(namesake) : undefined);
  return text?.replace(/\r?\n$/, "").split("\n");
}

function faultIn(lines: string[], first: number, last: number, quote: string | undefined): string | undefined {
  if (first < 1 || Math.max(first, last) > lines.length) return `the file has ${counted(lines.length, "line")}`;
  if (quote === undefined) return undefined;
  const bare = (text: string): string => text.replace(/\s+/g, "");
  const wanted = bare(quote);
  if (bare(lines.slice(Math.max(0, first - 1 - SLACK_LINES), last + SLACK_LINES).join("")).includes(wanted)) {
    return undefined;
  }
  const elsewhere = lines.findIndex((line) => bare(line).includes(wanted));
  return elsewhere < 0 ? "the file does not have that text" : `that text is at line ${elsewhere + 1}`;
}
