import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { oneLine } from "../../text/strings.ts";
import type { Language } from "./languages.ts";
import { inspectTree } from "./parser.ts";

export type Declaration = {
  name: string;
  signature: string;
  /** The line of its name. */
  line: number;
  /** Where its text starts, with the comments and decorators above it. */
  firstLine: number;
  endLine: number;
  /** The names of the declarations around it, outermost first. */
  parents: string[];
  /** How many declarations enclose it in the text. A Go method has a parent but is written outside it. */
  depth: number;
  /** It is inside a named function. Anonymous functions do not count, as one may wrap a whole module. */
  local: boolean;
  /** How many more signatures it has. Overloads that stand together are one declaration, with the last signature. */
  overloads: number;
};

const SIGNATURE_LENGTH = 140;
/** A variable's value is worth showing only while it is short. */
const VALUE_LENGTH = 70;
const DEPTH_LIMIT = 32;
const COMMENTS = ["comment", "line_comment", "block_comment"];
/** What may stand above a declaration and belong to it. */
const PREAMBLE = [...COMMENTS, "decorator", "attribute_item"];
/** A getter and its setter share a name, and are not overloads. */
const ACCESSOR = /\b[gs]et [\w$#]+\(|^@\w+\.(?:setter|deleter)/;

/** What a source file declares, in order. Undefined if it cannot be parsed. */
export function declarationsOf(path: string, text: string): Promise<Declaration[] | undefined> {
  return inspectTree(path, text, (root, language) => collect(root, text, language));
}

/** The parts of a symbol, outermost first. It may be written `Shop.total`, `Shop::total()` or `(*Shop).total`. */
export function symbolParts(symbol: string): string[] {
  return symbol
    .replace(/^\(\*?(\w+)\)/, "$1")
    .replace(/[(<].*/s, "")
    .split(/::|[.\s]|(?<=\w)#/)
    .filter(Boolean);
}

/** The declarations that a symbol names. Its owner only narrows them, since it may be a module or a variable. */
export function namedBy<T extends Declaration>(symbol: string, declarations: readonly T[]): T[] {
  const [name, owner] = symbolParts(symbol).reverse();
  const preferring = (list: T[], wanted: (each: T) => boolean): T[] => (list.some(wanted) ? list.filter(wanted) : list);
  const namesakes = declarations.filter((each) => each.name === name);
  const owned = preferring(namesakes, ({ parents }) => owner !== undefined && parents.includes(owner));
  return preferring(owned, ({ local }) => !local);
}

export function qualifiedName({ parents, name }: Declaration): string {
  return [...parents, name].join(".");
}

function collect(root: TreeSitter.Node, text: string, { types, functions, values }: Language): Declaration[] {
  const found: Declaration[] = [];
  type Level = { end: number; parents: string[]; local: boolean; inFunction: boolean; last?: Declaration };
  const top: Level = { end: Infinity, parents: [], local: false, inFunction: false };
  const around: Level[] = [];
  for (const node of root.descendantsOfType([...types, ...functions, ...values])) {
    if (!node) continue;
    while ((around.at(-1) ?? top).end <= node.startIndex) around.pop();
    const level = around.at(-1) ?? top;
    const { parents, local, inFunction } = level;
    const isFunction = functions.includes(node.type);
    const isValue = values.includes(node.type) && !holdsFunction(node);
    const name = parents.length < DEPTH_LIMIT && !(inFunction && isValue) ? nameOf(node) : undefined;
    if (name) {
      const owner = node.childForFieldName("receiver")?.text.match(/(\w+)(?:\[.*\])?\)$/)?.[1];
      const declaration: Declaration = {
        name: name.text,
        signature: signatureOf(node, name, text, isValue ? VALUE_LENGTH : SIGNATURE_LENGTH),
        line: name.startPosition.row + 1,
        firstLine: firstRow(node, text) + 1,
        endLine: lastRow(node) + 1,
        parents: owner ? [owner] : parents,
        local,
        depth: parents.length,
        overloads: 0,
      };
      const { last } = level;
      const { signature, endLine } = declaration;
      const mayOverload = isFunction && !ACCESSOR.test(decoratorOf(node) + signature);
      if (mayOverload && last && qualifiedName(last) === qualifiedName(declaration)) {
        Object.assign(last, { signature, endLine, overloads: last.overloads + 1 });
      } else {
        found.push(declaration);
        level.last = mayOverload ? declaration : undefined;
      }
    }
    around.push({
      end: node.endIndex,
      parents: name ? [...parents, name.text] : parents,
      local: local || (name !== undefined && (isFunction || holdsFunction(node))),
      inFunction: inFunction || isFunction,
    });
  }
  return found;
}

function holdsFunction(node: TreeSitter.Node): boolean {
  const value = node.childForFieldName("value") ?? node.childForFieldName("right");
  return /function/.test(value?.type ?? "");
}

function nameOf(node: TreeSitter.Node): TreeSitter.Node | undefined {
  const field = (name: string, of: TreeSitter.Node | null = node): TreeSitter.Node | null =>
    of?.childForFieldName(name) ?? null;
  if (node.type === "assignment_expression") {
    return (holdsFunction(node) && field("property", field("left"))) || undefined;
  }
  if (node.type === "pair") return (holdsFunction(node) && field("key")) || undefined;
  if (node.type === "impl_item") return field("type", field("type")) ?? field("type") ?? undefined;
  // A function expression is listed under its variable's name, and a `require` is an import, not a declaration.
  if (node.type === "function_expression" || field("function", field("value"))?.text === "require") return undefined;
  const name = field("name") ?? field("property") ?? field("left") ?? field("name", field("declarator"));
  return name && /identifier|string/.test(name.type) ? name : undefined;
}

function decoratorOf({ parent }: TreeSitter.Node): string {
  return (parent?.type === "decorated_definition" && parent.firstChild?.text) || "";
}

/** The first row of the statement that holds a declaration, or of the comments and decorators directly above it. */
function firstRow(node: TreeSitter.Node, text: string): number {
  let first = node;
  const wraps = (outer: TreeSitter.Node): boolean =>
    /^(?:export_statement|decorated_definition)$/.test(outer.type) ||
    (/_(?:declaration|statement)$/.test(outer.type) && outer.startPosition.row === node.startPosition.row);
  for (let outer = first.parent; outer && wraps(outer); outer = first.parent) first = outer;
  for (let above = first.previousSibling; above && PREAMBLE.includes(above.type); above = first.previousSibling) {
    const startsLine = !text.slice(above.startIndex - above.startPosition.column, above.startIndex).trim();
    if (!startsLine || lastRow(above) < first.startPosition.row - 1) break;
    first = above;
  }
  return first.startPosition.row;
}

function lastRow({ endPosition }: TreeSitter.Node): number {
  return endPosition.column ? endPosition.row : endPosition.row - 1;
}

/** From the keywords before the name up to the body, on one line and without comments. */
function signatureOf(node: TreeSitter.Node, name: TreeSitter.Node, text: string, length: number): string {
  const lineStart = name.startIndex - name.startPosition.column;
  const keywords = /[\w \t]*$/.exec(text.slice(Math.max(0, node.startIndex - 40), node.startIndex))?.[0] ?? "";
  const start = Math.max(lineStart, node.startIndex - keywords.length);
  const body = node.childForFieldName("body") ?? node.childForFieldName("value")?.childForFieldName("body");
  const hasParameters = node.childForFieldName("parameters") !== null;
  const end = body?.startIndex ?? node.endIndex;

  let source = "";
  let at = start;
  const lastPoint =
    body?.startPosition ?? (hasParameters ? node.endPosition : { row: name.endPosition.row + 1, column: 0 });
  for (const comment of node.descendantsOfType(COMMENTS, node.startPosition, lastPoint)) {
    if (!comment || comment.startIndex < at || comment.startIndex >= end) continue;
    source += text.slice(at, comment.startIndex);
    at = comment.endIndex;
  }
  source += text.slice(at, end);
  const heading = body || hasParameters ? source : (source.split("\n", 1)[0] ?? "");
  const compact = heading
    .slice(0, 16 * length)
    .replace(/\s+/g, " ")
    .replace(/(?<=[([]) |,? (?=[)\]])/g, "");
  return oneLine(compact.replace(/(?: ?(?:=>|[=([{:;]))* ?$/, ""), length);
}
