import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { oneLine } from "../../text/strings.ts";
import { type Language, languageOf } from "./languages.ts";

export type Declaration = {
  name: string;
  signature: string;
  line: number;
  endLine: number;
  /** The names of the declarations around it, outermost first. */
  parents: string[];
  /** How many declarations enclose it in the text. A Go method has a parent but is written outside it. */
  depth: number;
  /** It is inside a named function. Anonymous functions do not count, as one may wrap a whole module. */
  local: boolean;
};

export const SOURCE_LIMIT = 2 * 1024 * 1024;
const PARSE_MS = 5000;
const SIGNATURE_LENGTH = 160;
const DEPTH_LIMIT = 32;

// WebAssembly modules are loaded once for the process, and hold nothing of any session.
let runtime: Promise<{ treeSitter: typeof TreeSitter; folder: string }> | undefined;
const grammars = new Map<string, Promise<TreeSitter.Language>>();

/** What a source file declares, in order. Undefined for another language, or a file too large or too slow to parse. */
export async function declarationsOf(path: string, text: string): Promise<Declaration[] | undefined> {
  const language = languageOf(path);
  if (!language || text.length > SOURCE_LIMIT) return undefined;
  const parser = await parserFor(language);
  const deadline = performance.now() + PARSE_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  try {
    return tree ? collect(tree.rootNode, text, language) : undefined;
  } finally {
    tree?.delete();
    parser.delete();
  }
}

async function parserFor({ grammar }: Language): Promise<TreeSitter.Parser> {
  runtime ??= loadRuntime();
  const { treeSitter, folder } = await runtime;
  const loading = grammars.get(grammar) ?? treeSitter.Language.load(join(folder, `tree-sitter-${grammar}.wasm`));
  grammars.set(grammar, loading);
  const loaded = await loading;
  return new treeSitter.Parser().setLanguage(loaded);
}

/** The build puts the runtime and the grammars beside the bundle. From source they come from their package. */
async function loadRuntime(): Promise<{ treeSitter: typeof TreeSitter; folder: string }> {
  const load = createRequire(import.meta.url);
  const bundled = fileURLToPath(new URL("grammars/tree-sitter.cjs", import.meta.url));
  const script = existsSync(bundled) ? bundled : load.resolve("@vscode/tree-sitter-wasm");
  const treeSitter: typeof TreeSitter = load(script);
  await treeSitter.Parser.init();
  return { treeSitter, folder: dirname(script) };
}

function collect(root: TreeSitter.Node, text: string, { types, functions, values }: Language): Declaration[] {
  const found: Declaration[] = [];
  const around: { end: number; parents: string[]; local: boolean; inFunction: boolean }[] = [];
  for (const node of root.descendantsOfType([...types, ...functions, ...values])) {
    if (!node) continue;
    while ((around.at(-1)?.end ?? Infinity) <= node.startIndex) around.pop();
    const { parents = [], local = false, inFunction = false } = around.at(-1) ?? {};
    const counts = parents.length < DEPTH_LIMIT && !(inFunction && values.includes(node.type) && !holdsFunction(node));
    const name = counts ? nameOf(node) : undefined;
    if (name) {
      const owner = node.childForFieldName("receiver")?.text.match(/(\w+)(?:\[.*\])?\)$/)?.[1];
      found.push({
        name: name.text,
        signature: signatureOf(node, name, text),
        line: name.startPosition.row + 1,
        endLine: node.endPosition.row + Math.sign(node.endPosition.column),
        parents: owner ? [owner] : parents,
        local,
        depth: parents.length,
      });
    }
    const isFunction = functions.includes(node.type);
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
  if (node.type === "impl_item") return field("type", field("type")) ?? field("type") ?? undefined;
  // A function expression is listed under its variable's name, and a `require` is an import, not a declaration.
  if (node.type === "function_expression" || field("function", field("value"))?.text === "require") return undefined;
  const name = field("name") ?? field("property") ?? field("left") ?? field("name", field("declarator"));
  return name && /identifier|string/.test(name.type) ? name : undefined;
}

/** From the keywords before the name up to the body, or to the end of the line where there is no body. */
function signatureOf(node: TreeSitter.Node, name: TreeSitter.Node, text: string): string {
  const lineStart = name.startIndex - name.startPosition.column;
  const keywords = /[\w \t]*$/.exec(text.slice(Math.max(0, node.startIndex - 40), node.startIndex))?.[0] ?? "";
  const start = Math.max(lineStart, node.startIndex - keywords.length);
  const body = node.childForFieldName("body") ?? node.childForFieldName("value")?.childForFieldName("body");
  const source = text.slice(start, Math.min(body?.startIndex ?? node.endIndex, start + 8 * SIGNATURE_LENGTH));
  const heading = body ? source : (source.split("\n", 1)[0] ?? "");
  return oneLine(heading, SIGNATURE_LENGTH).replace(/ ?(?:=>|[{:;])$/, "");
}
