import { dirname, resolve } from "node:path";
import { INSTRUCTION_FILES } from "../../context/wording.ts";
import { below, isInside } from "../../host/paths.ts";
import type { Notice } from "../../log/entries.ts";
import { textContent } from "../../model/messages.ts";
import { foldersDownTo, statOf } from "../paths.ts";
import { freshScan } from "../scan.ts";
import { addWithImports, type Document, type InstructionScan } from "./documents.ts";
import { addSubfolderInstructions, isInstructionFile } from "./files.ts";
import { fit } from "./fit.ts";
import { matcherOf, type PathRule } from "./rules.ts";

/** The subfolder instructions and rules that apply to these paths, except those whose source is in `loaded`. */
export type RulesFor = (
  paths: readonly string[],
  loaded: ReadonlySet<string>,
) => Promise<{ notices: Notice[]; warnings: string[] }>;

/** Instruction files in these are other people's, written for work on their own projects. */
const FOREIGN = /(^|\/)(node_modules|site-packages|\.git)(\/|$)/;

/** Each folder and rule is read once. Documents that `scan` already has are in the prompt, and are not sent again. */
export function rulesOnTouch(scan: InstructionScan, rules: readonly PathRule[], window: number): RulesFor {
  const { root, places } = scan;
  const cache = new Map<string | PathRule, Document[]>();
  const told = new Set<string>();
  let matchers: Promise<((path: string) => boolean)[]> | undefined;

  function documentsOf(key: string | PathRule, warnings: string[]): Document[] {
    const cached = cache.get(key);
    if (cached) return cached;
    const fresh: InstructionScan = { ...freshScan(scan), documents: [], known: new Map(scan.known) };
    if (typeof key !== "string") addWithImports(fresh, key.origin, key.document);
    else if (statOf(key)?.isDirectory()) addSubfolderInstructions(fresh, key);
    warnings.push(...fresh.warnings);
    cache.set(key, fresh.documents);
    return fresh.documents;
  }

  /** The folders that lead to `path`, and `path` itself, except those whose files were loaded at the start. */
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
    const reached = [...new Set(paths.flatMap(subfoldersTo)), ...matched].flatMap((key) => documentsOf(key, warnings));
    // The call may be about to write this file, so its folder is looked at again next time.
    for (const path of paths) if (isInstructionFile(path)) cache.delete(dirname(path));
    const unseen = new Map(reached.flatMap((each) => (loaded.has(each.source) ? [] : [[each.source, each]])));
    // They share one part of the window. One with no room is still named, so that it counts as sent.
    const notices = fit([...unseen.values()], window, warnings)
      .filter(({ source }) => unseen.has(source))
      .map(
        ({ source, text }): Notice => ({
          kind: "rule",
          source,
          content: textContent(text || INSTRUCTION_FILES.noRoom(source)),
        }),
      );
    const untold = warnings.filter((warning) => !told.has(warning));
    for (const warning of untold) told.add(warning);
    return { notices, warnings: untold };
  };
}
