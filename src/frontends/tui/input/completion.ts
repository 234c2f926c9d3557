import { fuzzyFilter } from "../pi-tui.ts";
import type { MenuRow } from "./menu.ts";

export type CompletionSource = {
  commands(): readonly { name: string; description: string; hint?: string }[];
  /** Paths from the workspace, folders ending in a slash. It may be empty while they are being listed. */
  files(): readonly string[];
};

/** Each row's `text` replaces `typed`, which ends at the caret. */
export type Completion = { kind: "command" | "file"; typed: string; rows: (MenuRow & { text: string })[] };

const MOST_FILES = 100;
const MOST_RANKED = 3000;

/** What could finish the text before the caret. A word without `@` is completed as a path only if `asked` by Tab. */
export function completionFor(before: string, completions: CompletionSource, asked: boolean): Completion | undefined {
  if (/^\/[^\s/]*$/.test(before)) return { kind: "command", typed: before, rows: commandRows(before, completions) };
  const end = before.slice(-300);
  const [, mention] = /(?:^|[^\w@/.+-])(@"[^"\n]*|@[^\s"]*)$/.exec(end) ?? [];
  const typed = mention ?? (asked ? /[^\s!]+$/.exec(end)?.[0] : undefined);
  if (!typed) return undefined;
  const rows = bestPaths(completions.files(), typed.replace(/^@"?/, "").replace(/^\.\//, "")).map((path) => {
    const [open, close] = /\s/.test(path) ? ['"', '"'] : ["", ""];
    return { label: path, text: `${mention ? "@" : ""}${open}${path}${path.endsWith("/") ? "" : `${close} `}` };
  });
  return { kind: "file", typed, rows };
}

/** Not fuzzy, because Enter runs the selected row, and a typo must not run another command. */
function commandRows(typed: string, completions: CompletionSource): Completion["rows"] {
  const start = typed.slice(1).toLowerCase();
  const rank = ({ name }: { name: string }): number =>
    [name, name.slice(0, start.length), name.slice(name.indexOf(":") + 1).slice(0, start.length)]
      .map((part) => part.toLowerCase())
      .indexOf(start);
  return completions
    .commands()
    .filter((command) => rank(command) >= 0)
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ name, hint, description }) => ({
      label: `/${name}${hint ? ` ${hint}` : ""}`,
      description,
      text: `/${name} `,
    }));
}

/** Paths that start with the query, then names that do, then paths that hold it, then those that hold its letters. */
function bestPaths(paths: readonly string[], query: string): string[] {
  const wanted = query.toLowerCase();
  const letters = [...wanted];
  const [starting, named, holding, scattered]: [string[], string[], string[], string[]] = [[], [], [], []];
  for (const path of paths) {
    const lower = path.toLowerCase();
    if (lower === wanted && lower.endsWith("/")) continue;
    if (lower.startsWith(wanted)) starting.push(path);
    else if (lower.includes(`/${wanted}`)) named.push(path);
    else if (lower.includes(wanted)) holding.push(path);
    else if (scattered.length < MOST_RANKED && holdsInOrder(lower, letters)) scattered.push(path);
  }
  const close = [starting, named, holding].flatMap((group) => group.slice(0, MOST_FILES));
  if (close.length < MOST_FILES) close.push(...fuzzyFilter(scattered, query, (path) => path));
  return close.slice(0, MOST_FILES);
}

function holdsInOrder(text: string, letters: readonly string[]): boolean {
  let next = 0;
  return letters.every((letter) => {
    next = text.indexOf(letter, next) + 1;
    return next > 0;
  });
}
