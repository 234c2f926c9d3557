import { fromJson } from "../../parse/fields.ts";
import { jsonCandidates } from "../../parse/find-json.ts";
import { isRecord } from "../../parse/parse.ts";
import { type Measures, type Share, shareOf } from "./results.ts";

/** A repository as a trial left it. `paths` has those from its start too, since an answer may name a removed file. */
export type Tree = { root: string; paths: readonly string[]; read(path: string): string | undefined };

const ENDINGS =
  "[cm]?[jt]sx?|py|sh|bash|go|rs|java|kt|rb|php|cs|swift|c|cc|cpp|h|hpp|sql|html|css|json|ya?ml|toml|ini|cfg|conf|md|txt|csv|log";
/** A name with a known ending, perhaps with a line. */
const PATH = new RegExp(`^([\\w@./-]*\\w\\.(?:${ENDINGS}))(?::(\\d+))?(?![\\w/(])`);
/** Names that look like files but are not, such as `Node.js` and `console.log`. */
const LOOKALIKES =
  /^((node|next|vue|nuxt|express|react|three|d3)\.js|(console|logger|math|np)\.log|(res|response)\.json)$/i;
/** What follows the star of a pattern such as `*.test.js`. */
const GLOB_END = /\*[./][\w@./*-]*/g;
/** In backticks, and plainly code: it is called, or has an underscore or an inner capital. */
const SYMBOL = /`(?:\w+\.)*([A-Za-z_]\w*)(\([^`\n]{0,200}\))?`/g;
const NEARBY_LINES = 2;

type Mention = { path: string; line: number | undefined; symbols: string[] };

/** Checks the paths, symbols and lines that answers name. `seen` is the prompts and the tools' output. */
export function judgeClaims(
  answers: readonly string[],
  tree: Tree,
  seen: string,
): Pick<Measures, "unknownPaths" | "unknownSymbols" | "rightCitations"> {
  // A fenced block is proposed code, not a statement about the repository.
  const sentences = answers.flatMap((answer) => answer.replace(/```[\s\S]*?(```|$)/g, "\n").split(/\n|[.;] |[。；]/));
  const mentions = sentences.flatMap((sentence) => mentionsIn(sentence, tree.root));
  const filesNamed = (name: string): string[] => tree.paths.filter((path) => `/${path}`.endsWith(`/${name}`));
  const symbols = [...new Set(sentences.flatMap(symbolsIn))];
  let unknown = symbols.filter((symbol) => !hasWord(seen, symbol));
  for (const path of tree.paths) {
    if (unknown.length === 0) break;
    const text = `${path}\n${tree.read(path) ?? ""}`;
    unknown = unknown.filter((symbol) => !hasWord(text, symbol));
  }
  return {
    unknownPaths: shareOf([...new Set(mentions.map(({ path }) => path))], (path) => filesNamed(path).length === 0),
    unknownSymbols: [unknown.length, symbols.length],
    rightCitations: shareOf(
      mentions.filter(({ line }) => line !== undefined),
      (mention) => filesNamed(mention.path).some((path) => confirmsCitation(tree.read(path), mention)),
    ),
  };
}

function mentionsIn(sentence: string, root: string): Mention[] {
  const symbols = symbolsIn(sentence);
  return sentence
    .replaceAll(`${root}/`, "")
    .replace(GLOB_END, "")
    .split(/[^\w@./:(-]+|(?<=\()/)
    .flatMap((word) => {
      const [, path, line] = PATH.exec(word.replace(/^\.\//, "")) ?? [];
      // Nothing is known of a file outside the repository.
      if (!path || /^(\/|\.\.)/.test(path) || LOOKALIKES.test(path)) return [];
      return [{ path, line: line === undefined ? undefined : Number(line), symbols }];
    });
}

function symbolsIn(sentence: string): string[] {
  return [...sentence.matchAll(SYMBOL)].flatMap(([, name = "", call]) =>
    call || /_|[a-z][A-Z]/.test(name) ? [name] : [],
  );
}

function hasWord(text: string, word: string): boolean {
  return new RegExp(`\\b${word}\\b`).test(text);
}

function confirmsCitation(text: string | undefined, { line = 0, symbols }: Mention): boolean {
  const lines = text?.replace(/\n$/, "").split("\n") ?? [];
  if (line < 1 || line > lines.length) return false;
  const nearby = lines.slice(Math.max(0, line - 1 - NEARBY_LINES), line + NEARBY_LINES).join("\n");
  return symbols.length === 0 || symbols.some((symbol) => hasWord(nearby, symbol));
}

/** `fields` are keys of the JSON in the answer, with dots between nested ones. With no JSON, all are missing. */
export function missingFields(answer: string, fields: readonly string[]): Share {
  const value = jsonCandidates(answer).flat().map(fromJson).find(isRecord);
  const at = (field: string): unknown =>
    field
      .split(".")
      .reduce<unknown>((inner, key) => (isRecord(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), value);
  return shareOf(fields, (field) => at(field) === undefined);
}
