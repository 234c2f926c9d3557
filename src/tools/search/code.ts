import { setImmediate as nextTurn } from "node:timers/promises";
import { shownPath } from "../../host/paths.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { counted } from "../../text/strings.ts";
import { type Declaration, declarationsOf, SOURCE_LIMIT } from "../code/declarations.ts";
import { LANGUAGE_NAMES, languageOf } from "../code/languages.ts";
import { countLines, firstLines, type OutputLimit } from "../limits.ts";
import { findLines, listFiles, type Scope } from "./ripgrep.ts";
import { listHits } from "./text.ts";

const FILES_PARSED = 200;
const NAMES_EACH_FILE = 30;

/** One declaration a line, with its line range. If they do not all fit, members are dropped before top-level ones. */
function outlineText(declarations: Declaration[], room: OutputLimit): string {
  const visible = declarations.filter(({ local }) => !local);
  const listed = (list: Declaration[]): string =>
    list.map((each) => `${"  ".repeat(each.depth)}${span(each)} ${each.signature}\n`).join("");
  const [whole, top] = [listed(visible), listed(visible.filter(({ depth }) => depth === 0))];
  const text = firstLines(whole, room) === whole || countLines(top) < 10 ? whole : top;
  const shown = firstLines(text, room);
  const omitted = visible.length - countLines(shown);
  return omitted ? `${shown.trimEnd()}\n[${counted(omitted, "more declaration")} not listed]` : shown.trimEnd();
}

function span({ line, endLine }: Declaration): string {
  return endLine > line ? `${line}-${endLine}` : `${line}`;
}

/** The outline of the declarations that end at or after `line`. Empty if there are none. */
export async function outlineFrom(line: number, path: string, text: string, room: OutputLimit): Promise<string> {
  const declarations = (await declarationsOf(path, text)) ?? [];
  const later = declarations.filter(({ endLine }) => endLine >= line);
  return outlineText(later, room);
}

export async function fileOutline(path: string, scope: Scope, room: OutputLimit): Promise<string> {
  if (!languageOf(path)) throw new Error(`Outlines are for ${LANGUAGE_NAMES}. Read this file, or search its text`);
  return outlineText(await declarationsIn(path, scope), room) || "No declarations.";
}

/** One file a line, with the names at its top level. A single file gets its whole outline. */
export async function folderOutline(
  scope: Scope,
  wanted: (relative: string) => boolean,
  room: OutputLimit,
): Promise<string> {
  const paths = await listFiles(scope, (relative) => languageOf(relative) !== undefined && wanted(relative));
  const [first, second] = paths;
  if (first && !second) return `${shownPath(first, scope.host.places)}\n${await fileOutline(first, scope, room)}`;
  const lines: string[] = [];
  for (const path of firstFiles(paths, scope)) {
    const top = (await declarationsIn(path, scope)).filter(({ depth, local }) => depth === 0 && !local);
    const names = [...new Set(top.map(({ name }) => name))];
    const more = names.length > NAMES_EACH_FILE ? ` and ${names.length - NAMES_EACH_FILE} more` : "";
    lines.push(`${shownPath(path, scope.host.places)}: ${names.slice(0, NAMES_EACH_FILE).join(", ")}${more}`.trimEnd());
  }
  return lines.join("\n") || `No files match in ${LANGUAGE_NAMES}. Use mode=files to list the others.`;
}

/** `symbol` may name its owner, as in `Shop.total` or `Shop::total`. */
export async function findDefinition(symbol: string, scope: Scope): Promise<string> {
  const [name = symbol, owner] = symbol
    .replace(/\(.*/s, "")
    .split(/::|[.\s]/)
    .filter(Boolean)
    .reverse();
  const hits = await findLines(scope, ["--fixed-strings", "--word-regexp", `--regexp=${name}`]);
  // Parsing is the slow part, so files with a line that looks like a declaration go first.
  const declares = /\b(?:class|interface|type|enum|struct|trait|function|def|func|fn|const|public|private)\b/;
  const likely = hits.filter((hit) => declares.test(hit.bytes.toString().split(name, 1)[0] ?? ""));
  const paths = [...new Set([...likely, ...hits].map(({ path }) => path))].filter(languageOf);

  const found: { path: string; declaration: Declaration }[] = [];
  for (const path of firstFiles(paths, scope).sort()) {
    for (const declaration of await declarationsIn(path, scope))
      if (declaration.name === name) found.push({ path, declaration });
  }
  if (!found.length && hits.length) {
    return `No declaration of ${name} was found in ${LANGUAGE_NAMES}. It is mentioned here:\n${listHits(hits, scope)}`;
  }
  const owned = found.filter(({ declaration }) => owner !== undefined && declaration.parents.includes(owner));
  const lines = (owned.length ? owned : found).map(({ path, declaration }) => {
    const within = declaration.parents.length ? ` (in ${declaration.parents.join(".")})` : "";
    return `${shownPath(path, scope.host.places)}:${span(declaration)} ${declaration.signature}${within}`;
  });
  return lines.join("\n") || "No matches.";
}

function firstFiles(paths: string[], { remarks }: Scope): string[] {
  const remark = `Only ${FILES_PARSED} of ${counted(paths.length, "file")} were parsed. Narrow the search with path or glob.`;
  if (paths.length > FILES_PARSED) remarks.add(remark);
  return paths.slice(0, FILES_PARSED);
}

async function declarationsIn(path: string, { signal, remarks, host }: Scope): Promise<Declaration[]> {
  // Parsing blocks the event loop, so yield between files to let the screen update and a cancellation arrive.
  await nextTurn(undefined, { signal });
  const file = readTextFile(path, SOURCE_LIMIT);
  const declarations = file && "text" in file && !file.cut ? await declarationsOf(path, file.text) : undefined;
  const why = file && "problem" in file ? file.problem : "it is too large";
  if (!declarations) remarks.add(`${shownPath(path, host.places)} was not parsed: ${why}.`);
  return declarations ?? [];
}
