import { oneLine } from "../../text/strings.ts";

type HunkLine = { mark: " " | "-" | "+"; text: string };

/** `anchors` are the `@@` lines: lines of the file that come before the hunk, outermost first. */
export type Hunk = { anchors: string[]; lines: HunkLine[]; atEnd: boolean };

export type Operation =
  | { kind: "add"; path: string; lines: string[] }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo?: string; hunks: Hunk[] };

type Update = Extract<Operation, { kind: "update" }>;

const HEADER = /^\*\*\* (Add|Update|Delete)(?: File)?:(.*)$/is;
const MOVE = /^\*\*\* Move to:(.*)$/is;
const UNIFIED_HEADER = /^(?:diff --git |index [0-9a-f]+\.\.|--- (?:a\/|\/dev\/null)|\+\+\+ )/;

export class PatchError extends Error {
  constructor(index: number, line: string, problem: string) {
    super(`Line ${index + 1} of the patch (${oneLine(line, 60)}): ${problem}. Nothing was changed`);
  }
}

/** Parses Codex's patch grammar and ai4j's variant. Text outside the Begin and End markers is ignored. */
export function parsePatch(patch: string): Operation[] {
  const lines = patch.split(/\r?\n/);
  const begin = lines.findIndex((line) => line.trim() === "*** Begin Patch");
  const end = lines.findLastIndex((line) => line.trim() === "*** End Patch");
  if (begin < 0) throw new PatchError(0, lines[0] ?? "", "a patch starts with *** Begin Patch");
  if (end < begin) throw new PatchError(lines.length - 1, lines.at(-1) ?? "", "a patch ends with *** End Patch");

  const operations: Operation[] = [];
  // A blank line with no mark counts as an empty line of the file, unless a header comes next.
  let blanks = 0;
  for (let index = begin + 1; index < end; index++) {
    const line = lines[index] ?? "";
    const current = operations.at(-1);
    if (!line) {
      blanks++;
      continue;
    }
    const [, verb, name] = HEADER.exec(line) ?? [];
    let problem: string | undefined;
    if (verb && name?.trim()) operations.push(operation(verb.toLowerCase(), name.trim()));
    else if (verb) problem = "the path is missing";
    else if (/^\*\*\* (?:Begin|End) Patch\s*$/.test(line)) continue;
    else if (current?.kind === "update") problem = extendUpdate(current, line, blanks, lines[index + 1] ?? "");
    else if (current?.kind !== "add") problem = "expected *** Add File:, *** Update File: or *** Delete File:";
    else if (!line.startsWith("+")) problem = "each line of a new file starts with +";
    else {
      for (; blanks > 0; blanks--) current.lines.push("");
      current.lines.push(line.slice(1));
    }
    if (problem) throw new PatchError(index, line, problem);
    blanks = 0;
  }

  if (!operations.length) throw new PatchError(end, "*** End Patch", "the patch names no file");
  for (const update of operations.filter((each) => each.kind === "update")) {
    update.hunks = update.hunks.filter((hunk) => hunk.lines.length);
    const changes = update.moveTo || update.hunks.some((hunk) => hunk.lines.some(({ mark }) => mark !== " "));
    if (!changes) throw new PatchError(end, "*** End Patch", `the update of ${update.path} has no + or - line`);
  }
  return operations;
}

function operation(verb: string, path: string): Operation {
  if (verb === "add") return { kind: "add", path, lines: [] };
  return verb === "delete" ? { kind: "delete", path } : { kind: "update", path, hunks: [] };
}

/** Adds one line to an update. Returns the problem if the line is invalid. */
function extendUpdate(update: Update, line: string, blanks: number, next: string): string | undefined {
  let hunk = update.hunks.at(-1);
  const moveTo = MOVE.exec(line)?.[1]?.trim();
  if (moveTo) update.moveTo = moveTo;
  const isHeader = !hunk && (UNIFIED_HEADER.test(line) || (line.startsWith("--- ") && next.startsWith("+++ ")));
  if (moveTo || isHeader || line.startsWith("\\ No newline")) return undefined;

  if (!hunk || (line.startsWith("@@") && hunk.lines.length)) {
    hunk = { anchors: [], lines: [], atEnd: false };
    update.hunks.push(hunk);
  }
  const mark = line[0];
  if (line.startsWith("@@")) {
    const anchor = line.replace(/^@@(?: -[\d,]+ \+[\d,]+ @@)?/, "").trim();
    if (anchor) hunk.anchors.push(anchor);
  } else if (line.trimEnd() === "*** End of File") hunk.atEnd = true;
  else if (mark === " " || mark === "-" || mark === "+") {
    for (let blank = 0; blank < blanks && (hunk.lines.length || mark === "+"); blank++)
      hunk.lines.push({ mark: " ", text: "" });
    hunk.lines.push({ mark, text: line.slice(1) });
  } else return "each line of a hunk starts with a space, - or +";
  return undefined;
}
