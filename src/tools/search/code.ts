import { setImmediate as nextTurn } from "node:timers/promises";
import { shownPath } from "../../host/paths.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { counted, firstFew } from "../../text/strings.ts";
import { type Declaration, declarationsOf, namedBy, qualifiedName, symbolParts } from "../code/declarations.ts";
import { LANGUAGE_NAMES, languageOf } from "../code/languages.ts";
import { membersOutline, outlineLine, outlineText } from "../code/outline.ts";
import { SOURCE_LIMIT } from "../code/parser.ts";
import { firstLines, linesBetween, type OutputLimit, shareOf } from "../limits.ts";
import { findLines, listFiles, remarkOnSkipped } from "./find.ts";
import type { Scope } from "./scope.ts";
import { listHits } from "./text.ts";

const FILES_PARSED = 200;
const NAMES_EACH_FILE = 30;
/** A name with more declarations than this is only listed, since the model wants few of them. */
const BODIES_SHOWN = 4;
const BODY_LINES = 200;

type SourceFile = { text: string; declarations: Declaration[] };
type Definition = Declaration & { path: string; file: SourceFile };

export async function fileOutline(path: string, scope: Scope, room: OutputLimit): Promise<string> {
  if (!languageOf(path)) throw new Error(`Outlines are for ${LANGUAGE_NAMES}. Read this file, or search its text`);
  return outlineText((await parsed(path, scope)).declarations, room) || "No declarations.";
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
    const top = (await parsed(path, scope)).declarations.filter(({ depth, local }) => depth === 0 && !local);
    const names = [...new Set(top.map(({ name }) => name))];
    lines.push(`${shownPath(path, scope.host.places)}: ${firstFew(names, NAMES_EACH_FILE)}`.trimEnd());
  }
  return lines.join("\n") || `No files match in ${LANGUAGE_NAMES}. Use mode=files to list the others.`;
}

/** The text of the declarations that `symbol` names. Failing that, the lines that mention it. */
export async function findDefinition(symbol: string, scope: Scope, room: OutputLimit): Promise<string> {
  const name = symbolParts(symbol).at(-1) ?? symbol;
  const query = ["--fixed-strings", "--word-regexp", `--regexp=${name}`];
  const hits = await findLines(scope, query);
  if (!hits.length) await remarkOnSkipped(scope, query);
  // Parsing is the slow part, so files with a line that looks like a declaration go first.
  const declares = /\b(?:class|interface|type|enum|struct|trait|function|def|func|fn|const|public|private)\b/;
  const likely = hits.filter((hit) => declares.test(hit.bytes.toString().split(name, 1)[0] ?? ""));
  const paths = [...new Set([...likely, ...hits].map(({ path }) => path))].filter(languageOf);

  const namesakes: Definition[] = [];
  for (const path of firstFiles(paths, scope).sort()) {
    const file = await parsed(path, scope);
    for (const each of file.declarations) if (each.name === name) namesakes.push({ ...each, path, file });
  }
  const found = namedBy(symbol, namesakes);
  if (!found.length) {
    const mentions = listHits(hits, scope);
    return hits.length
      ? `No declaration of ${name} was found in ${LANGUAGE_NAMES}. It is mentioned here:\n${mentions}`
      : mentions;
  }
  if (found.length > BODIES_SHOWN) {
    scope.remarks.add("Too many to show whole. Name the owner, as in Shop.total, or give path.");
    return found.map((each) => heading(each, scope)).join("\n");
  }
  const share = shareOf({ ...room, lines: BODY_LINES }, 1 / found.length);
  return found.map((each) => definitionText(each, scope, share)).join("\n\n");
}

function heading(definition: Definition, { host }: Scope): string {
  const within = definition.parents.length ? ` (in ${definition.parents.join(".")})` : "";
  return `${shownPath(definition.path, host.places)}:${outlineLine(definition)}${within}`;
}

/** The whole declaration if it fits, and otherwise the outline of its members. */
function definitionText(definition: Definition, scope: Scope, room: OutputLimit): string {
  const { path, file, firstLine, endLine } = definition;
  const body = linesBetween(file.text, firstLine, endLine);
  if (firstLines(body, room) === body) {
    const place = `${shownPath(path, scope.host.places)}:${firstLine}-${endLine}`;
    return `[${qualifiedName(definition)}, ${place}]\n${body.trimEnd()}`;
  }
  scope.remarks.add("What is too long to show is outlined. read gives any part of it by symbol.");
  return `${heading(definition, scope)}\n${membersOutline(definition, file.declarations, room)}`.trimEnd();
}

function firstFiles(paths: string[], { remarks }: Scope): string[] {
  const remark = `Only ${FILES_PARSED} of ${counted(paths.length, "file")} were parsed. Narrow the search with path or glob.`;
  if (paths.length > FILES_PARSED) remarks.add(remark);
  return paths.slice(0, FILES_PARSED);
}

async function parsed(path: string, { signal, remarks, host }: Scope): Promise<SourceFile> {
  // Parsing blocks the event loop, so yield between files to let the screen update and a cancellation arrive.
  await nextTurn(undefined, { signal });
  const file = readTextFile(path, SOURCE_LIMIT);
  const text = file && "text" in file && !file.cut ? file.text : undefined;
  const declarations = text === undefined ? undefined : await declarationsOf(path, text);
  const why = file && "problem" in file ? file.problem : "it is minified or too large";
  if (!declarations) remarks.add(`${shownPath(path, host.places)} was not parsed: ${why}.`);
  return { text: text ?? "", declarations: declarations ?? [] };
}
