import { dirname, resolve } from "node:path";
import { expandHome } from "../../host/paths.ts";
import { mentionedPaths } from "../markdown.ts";
import { statOf } from "../paths.ts";
import {
  allowReading,
  type Origin,
  readSource,
  type Scan,
  type SourceFile,
  skipAndWarn,
  skipHarmless,
} from "../scan.ts";

export type SizeLimit = { kilobytes: number; lines?: number };

export type Document = SourceFile & {
  /** What the heading calls it, before its path: `Instructions from`. */
  title: string;
  /** When it applies, if not always: `for work under pkg/`. */
  scope?: string;
  reason: string;
  /** When there is not room for all, higher ranks get their tokens first. */
  rank: number;
  limit: SizeLimit;
  /** How many of the file's lines come before `text`. */
  linesBefore?: number;
};

/** A scan that also collects documents, in the order to send. `known` finds duplicates by real path or by text. */
export type InstructionScan = Scan & {
  documents: Document[];
  known: Map<string, Document>;
  /** The names of Gemini CLI's instruction files, if those are in use. */
  geminiNames?: string[];
};

export const FILE_LIMIT: SizeLimit = { kilobytes: 64 };
export const INDEX_LIMIT: SizeLimit = { kilobytes: 25, lines: 200 };

const IMPORT_HOPS = 4;
const MENTIONS_PER_FILE = 200;

/** Adds a document unless it is empty or a duplicate, and returns whether it did. */
export function addDocument(scan: InstructionScan, origin: Origin, document: Document): boolean {
  const text = document.text.trim();
  const duplicate = scan.known.get(document.real) ?? scan.known.get(text);
  if (duplicate) {
    duplicate.rank = Math.max(duplicate.rank, document.rank);
    skipHarmless(scan, origin, `the same ${duplicate.real === document.real ? "file" : "text"} as ${duplicate.source}`);
  } else if (!text) skipHarmless(scan, origin, "it is empty");
  else {
    if (document.guess) document.reason += `; encoding guessed: ${document.guess}`;
    scan.documents.push(document);
    scan.known.set(document.real, document).set(text, document);
    allowReading(scan, origin.path);
  }
  return !duplicate && text !== "";
}

/** Adds a document, and after it the files that it imports with `@path`. */
export function addWithImports(scan: InstructionScan, origin: Origin, document: Document, hops = 0): void {
  if (!addDocument(scan, origin, document)) return;
  for (const imported of importsOf(scan, origin, document)) {
    const file =
      hops < IMPORT_HOPS
        ? readSource(scan, imported)
        : skipAndWarn(scan, imported, `it is more than ${IMPORT_HOPS} imports deep`);
    if (!file) continue;
    const { title, scope, rank } = document;
    const reason = `imported by ${document.source}`;
    addWithImports(scan, imported, { ...file, title, scope, rank, reason, limit: FILE_LIMIT }, hops + 1);
  }
}

function importsOf(scan: Scan, origin: Origin, document: Document): Origin[] {
  const mentions = mentionedPaths(document.text);
  if (mentions.length > MENTIONS_PER_FILE) {
    scan.warnings.push(`${document.source}: only its first ${MENTIONS_PER_FILE} @paths are followed`);
  }
  return mentions.slice(0, MENTIONS_PER_FILE).flatMap((mention) => {
    // Merely looking at a network path makes Windows send the user's credentials there.
    if (/^[\\/]{2}/.test(mention)) return [];
    const written = expandHome(mention, scan.places.userHome).replaceAll("\\", "/");
    const besideLink = resolve(dirname(origin.path), written);
    const path = [besideLink, resolve(dirname(document.real), written)].find((each) => statOf(each)?.isFile());
    if (path) return [{ ...origin, path, imported: true }];
    // `@scope/package` and `@/components/button.tsx` are just prose, so only a missing document gets a warning.
    if (/\.(md|txt)$/i.test(mention)) {
      skipAndWarn(scan, { ...origin, path: besideLink }, `${document.source} imports it, but there is no such file`);
    }
    return [];
  });
}
