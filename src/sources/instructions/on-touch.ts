import { dirname, resolve } from "node:path";
import { below, isInside } from "../../host/paths.ts";
import type { Notice } from "../../log/entries.ts";
import { foldersDownTo, statOf } from "../paths.ts";
import { resumed, type Survey } from "../scan.ts";
import { newShelf, type Shelf, shelveWithImports } from "./documents.ts";
import { isInstructionFile, shelveSubfolderInstructions } from "./files.ts";
import { fit } from "./fit.ts";
import { matcherOf, type PathRule } from "./rules.ts";

/** The instructions that these absolute paths reach, apart from those whose source is in `loaded`. */
export type RulesFor = (
  paths: readonly string[],
  loaded: ReadonlySet<string>,
) => Promise<{ notices: Notice[]; warnings: string[] }>;

/** Instruction files in these are other people's, written for work on their own projects. */
const FOREIGN = /(^|\/)(node_modules|site-packages|\.git)(\/|$)/;

/** Each folder and rule is read once. `atStart` holds what the prompt already has. */
export function watchTouches(survey: Survey, atStart: Shelf, rules: readonly PathRule[], window: number): RulesFor {
  const { root, places } = survey;
  const known = new Map<string | PathRule, Notice[]>();
  let matchers: Promise<((path: string) => boolean)[]> | undefined;

  function noticesOf(key: string | PathRule, warnings: string[]): Notice[] {
    const cached = known.get(key);
    if (cached) return cached;
    const look = resumed(survey);
    const shelf = newShelf(atStart);
    if (typeof key !== "string") shelveWithImports(look, shelf, key.origin, key.document);
    else if (statOf(key)?.isDirectory()) shelveSubfolderInstructions(look, shelf, key);
    const notices = fit(shelf.documents, window, look.warnings)
      .filter(({ text }) => text)
      .map(({ source, text }): Notice => ({ kind: "rule", source, content: [{ type: "text", text }] }));
    warnings.push(...look.warnings);
    known.set(key, notices);
    return notices;
  }

  /** It ends with the path itself, which may be a folder. */
  function subfoldersTo(path: string): string[] {
    if (!isInside(root, path)) return [];
    return foldersDownTo(path, root).filter(
      (each) => !isInside(each, places.workspace) && !FOREIGN.test(below(root, each)),
    );
  }

  return async (touched, loaded) => {
    const paths = touched.map((path) => resolve(places.workspace, path));
    matchers ??= Promise.all(rules.map(matcherOf));
    const matched = (await matchers).flatMap((matches, index) => (paths.some(matches) ? (rules[index] ?? []) : []));
    const warnings: string[] = [];
    const reached = [...new Set(paths.flatMap(subfoldersTo)), ...matched].flatMap((key) => noticesOf(key, warnings));
    // The call may be about to write this file, so its folder is looked at again next time.
    for (const path of paths) if (isInstructionFile(path)) known.delete(dirname(path));
    const bySource = new Map(reached.map((notice) => [notice.source, notice]));
    return { notices: [...bySource.values()].filter(({ source }) => !loaded.has(source)), warnings };
  };
}
