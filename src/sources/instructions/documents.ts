import { dirname, resolve } from "node:path";
import { expandHome } from "../../host/paths.ts";
import { mentionedPaths } from "../markdown.ts";
import { statOf } from "../paths.ts";
import { allowReading, type Origin, pass, readSource, type SourceFile, type Survey, skip } from "../survey.ts";

export type SizeLimit = { kilobytes: number; lines?: number };

/** A file of instructions on its way into the prompt. */
export type Document = SourceFile & {
  /** What the heading calls it, before its path: `Instructions from`. */
  title: string;
  /** When it applies, if not always: `for work under pkg/`. */
  scope?: string;
  reason: string;
  /** When room is short, higher ranks are served first. */
  rank: number;
  limit: SizeLimit;
  /** How many of the file's lines come before `text`. */
  linesBefore?: number;
};

/** Documents in the order that they are sent. `known` finds one by its real path or by its text. */
export type Shelf = { documents: Document[]; known: Map<string, Document> };

export const FILE_LIMIT: SizeLimit = { kilobytes: 64 };
export const INDEX_LIMIT: SizeLimit = { kilobytes: 25, lines: 200 };

const IMPORT_HOPS = 4;
const MENTIONS_PER_FILE = 200;

/** An empty shelf, which takes no copy of what `earlier` holds. */
export function newShelf(earlier?: Shelf): Shelf {
  return { documents: [], known: new Map(earlier?.known) };
}

/** Adds a document unless it is empty or there already, and says whether it did. */
export function shelve(survey: Survey, shelf: Shelf, origin: Origin, document: Document): boolean {
  const text = document.text.trim();
  const twin = shelf.known.get(document.real) ?? shelf.known.get(text);
  if (twin) {
    twin.rank = Math.max(twin.rank, document.rank);
    pass(survey, origin, `the same ${twin.real === document.real ? "file" : "text"} as ${twin.source}`);
  } else if (!text) pass(survey, origin, "it is empty");
  else {
    if (document.guess) document.reason += `; encoding guessed: ${document.guess}`;
    shelf.documents.push(document);
    shelf.known.set(document.real, document).set(text, document);
    allowReading(survey, origin.path);
  }
  return !twin && text !== "";
}

/** Adds a document, and after it the files that it imports with `@path`. */
export function shelveWithImports(survey: Survey, shelf: Shelf, origin: Origin, document: Document, hops = 0): void {
  if (!shelve(survey, shelf, origin, document)) return;
  for (const imported of importsOf(survey, origin, document)) {
    const file =
      hops < IMPORT_HOPS
        ? readSource(survey, imported)
        : skip(survey, imported, `it is more than ${IMPORT_HOPS} imports deep`);
    if (!file) continue;
    const { title, scope, rank } = document;
    const reason = `imported by ${document.source}`;
    shelveWithImports(survey, shelf, imported, { ...file, title, scope, rank, reason, limit: FILE_LIMIT }, hops + 1);
  }
}

function importsOf(survey: Survey, origin: Origin, document: Document): Origin[] {
  const mentions = mentionedPaths(document.text);
  if (mentions.length > MENTIONS_PER_FILE) {
    survey.warnings.push(`${document.source}: only its first ${MENTIONS_PER_FILE} @paths are followed`);
  }
  return mentions.slice(0, MENTIONS_PER_FILE).flatMap((mention) => {
    // Merely looking at a network path makes Windows send the user's credentials there.
    if (/^[\\/]{2}/.test(mention)) return [];
    const written = expandHome(mention, survey.places.userHome).replaceAll("\\", "/");
    const besideLink = resolve(dirname(origin.path), written);
    const path = [besideLink, resolve(dirname(document.real), written)].find((each) => statOf(each)?.isFile());
    if (path) return [{ ...origin, path, imported: true }];
    // `@scope/package` and `@/components/button.tsx` are prose. A missing document is worth a word.
    if (/\.(md|txt)$/i.test(mention)) {
      skip(survey, { ...origin, path: besideLink }, `${document.source} imports it, but there is no such file`);
    }
    return [];
  });
}
