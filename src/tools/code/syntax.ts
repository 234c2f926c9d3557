import { extname } from "node:path";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { oneLine } from "../../text/strings.ts";
import { countBreaks, linesBetween } from "../limits.ts";
import type { Language } from "./languages.ts";
import { inspectTree } from "./parser.ts";

/** The lines within which a parser lost its way. */
type Fault = { line: number; endLine: number };

/** Checking a larger file would take longer than a step should. */
const CHECKED_LIMIT = 512 * 1024;

/**
 * Where `after` has a syntax error that `before` did not have: `near line 3: TEXT`. Old errors do not count, since a
 * grammar may lack some of its language's syntax. Undefined if there is none, or the file cannot be checked.
 */
export async function newSyntaxError(path: string, before: string | null, after: string): Promise<string | undefined> {
  if (after.length > CHECKED_LIMIT) return undefined;
  const faults = await faultsIn(path, after);
  if (!faults?.length) return undefined;
  const old = before === null ? [] : await faultsIn(path, before);
  if (!old || old.length >= faults.length) return undefined;
  const quote = (text: string, { line }: Fault): string => oneLine(linesBetween(text, line, line), 120);
  const known = new Set(old.slice(0, 100).map((fault) => quote(before ?? "", fault)));
  const fault = faults.find((each) => !known.has(quote(after, each))) ?? faults[0];
  if (!fault) return undefined;
  if (fault.endLine > fault.line + 2) return `within lines ${fault.line}-${fault.endLine}`;
  return `near line ${fault.line}: ${quote(after, fault)}`;
}

async function faultsIn(path: string, text: string): Promise<Fault[] | undefined> {
  if (/^\.(?:jsonc?|ipynb)$/i.test(extname(path))) return jsonFaults(path, text);
  return inspectTree(path, text, (root, language) =>
    [...errorsUnder(root), ...badIndents(root, text, language)]
      .map(({ startPosition, endPosition }) => ({ line: startPosition.row + 1, endLine: endPosition.row + 1 }))
      .sort((a, b) => a.line - b.line),
  );
}

/** Files of settings are often JSON with comments and trailing commas. Elsewhere a trailing comma is the usual slip. */
async function jsonFaults(path: string, text: string): Promise<Fault[]> {
  const { visit } = await import("jsonc-parser");
  const allowTrailingComma = /\.jsonc$|[tj]sconfig|\.vscode|devcontainer/i.test(path);
  const faults: Fault[] = [];
  const onError = (_code: number, _offset: number, _length: number, row: number): void => {
    const line = Math.min(row, countBreaks(text.trimEnd())) + 1;
    faults.push({ line, endLine: line });
  };
  visit(text, { onError }, { allowTrailingComma, allowEmptyContent: true });
  return faults;
}

/** The innermost nodes that hold an error, which are the nearest to its cause. */
function errorsUnder(root: TreeSitter.Node): TreeSitter.Node[] {
  const errors: TreeSitter.Node[] = [];
  const pending = root.hasError ? [root] : [];
  for (const node of pending) {
    const broken = node.children.flatMap((child) => (child && (child.hasError || child.isMissing) ? [child] : []));
    if (!broken.length) errors.push(node);
    for (const child of broken) pending.push(child);
  }
  return errors;
}

/** Blocks with nothing in them, and the first statement of a block that does not line up with those before it. */
function badIndents(root: TreeSitter.Node, text: string, { indented }: Language): TreeSitter.Node[] {
  const startsLine = ({ startIndex, startPosition }: TreeSitter.Node): boolean =>
    /^[ \t]*$/.test(text.slice(startIndex - startPosition.column, startIndex));
  return (indented ? root.descendantsOfType(indented) : []).flatMap((block) => {
    const statements = block?.namedChildren.flatMap((child) => (child && !child.isExtra ? [child] : [])) ?? [];
    if (!block || !statements.length) return block?.parent ? [block] : [];
    const column = block.parent ? statements[0]?.startPosition.column : 0;
    const stray = statements.find((each) => each.startPosition.column !== column && startsLine(each));
    return stray ? [stray.child(0) ?? stray] : [];
  });
}
