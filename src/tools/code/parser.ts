import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { countLines } from "../limits.ts";
import { type Language, languageOf } from "./languages.ts";

export const SOURCE_LIMIT = 2 * 1024 * 1024;
const PARSE_MS = 5000;
/** Code whose lines are longer than this on average is minified: costly to parse, and line numbers say nothing of it. */
const MINIFIED_LINE = 250;

// WebAssembly modules are loaded once for the process, and hold nothing of any session.
let runtime: Promise<{ treeSitter: typeof TreeSitter; folder: string }> | undefined;
const grammars = new Map<string, Promise<TreeSitter.Language>>();

/**
 * Parses a source file, and gives what `inspect` makes of its tree, which is then freed. Undefined for another
 * language, and for a file that is minified, too large or too slow to parse.
 */
export async function inspectTree<T>(
  path: string,
  text: string,
  inspect: (root: TreeSitter.Node, language: Language) => T,
): Promise<T | undefined> {
  const language = languageOf(path);
  if (!language || text.length > Math.min(SOURCE_LIMIT, (countLines(text) + 100) * MINIFIED_LINE)) return undefined;
  const parser = await parserFor(language);
  const deadline = performance.now() + PARSE_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  try {
    return tree ? inspect(tree.rootNode, language) : undefined;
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
