import { dirname, join } from "node:path";
import { INSTRUCTION_FILES } from "../../context/wording.ts";
import { below, isInside } from "../../host/paths.ts";
import { grouped } from "../../text/strings.ts";
import { flagField, listField, parseFrontMatter } from "../front-matter.ts";
import { homeOf } from "../owners.ts";
import { filesUnder, type Origin, readSource, resourceFolders, type Scan } from "../scan.ts";
import { type Document, FILE_LIMIT } from "./documents.ts";

/** A rule with no `globs` always applies. They are matched from each of `bases`. */
export type PathRule = { origin: Origin; document: Document; globs: string[]; bases: string[] };

/** Claude Code takes a rule with no patterns to apply always. For Cursor and Copilot it applies `onRequest`. */
type RuleFile = PathRule & { onRequest: boolean };

/** A pattern's time to match grows as a power of its number of wildcards. */
const MOST_WILDCARDS = 6;
const LONGEST_GLOBS = 4000;

/** The user's rules, and then the project's, nearest last. */
export async function findRules(scan: Scan): Promise<PathRule[]> {
  const { weftHome, workspace } = scan.places;
  const folders = resourceFolders(scan, "instruction-files", {
    project: [".weft/rules", ".claude/rules"],
    user: [join(weftHome, "rules"), join(homeOf(scan, "claudeCode"), "rules")],
  });
  const rules: PathRule[] = [];
  for (const folder of folders.reverse()) {
    const bases = folder.boundary ? [dirname(dirname(folder.path))] : [scan.root, workspace];
    for (const origin of filesUnder(scan, folder, /\.mdc?$/i)) {
      const rule = await readRule(scan, origin, bases);
      if (rule) rules.push(rule);
    }
  }
  return rules;
}

export async function readRule(scan: Scan, origin: Origin, bases: string[]): Promise<RuleFile | undefined> {
  const file = readSource(scan, origin);
  if (!file) return undefined;
  const { fields, body, problem } = await parseFrontMatter(file.text);
  // Cursor itself writes front matter that is not YAML.
  if (problem && !/\.mdc$/i.test(origin.path)) scan.warnings.push(`${file.source}: ${problem}`);
  // Copilot's `*.py` is only for the top folder.
  const applyTo = listField(fields, "applyto").map((glob) => (glob.includes("/") ? glob : `/${glob}`));
  const always = flagField(fields, "alwaysapply") || applyTo.some((glob) => /^\/?\*\*(\/\*)?$/.test(glob));
  const written = always ? [] : [...listField(fields, "paths"), ...listField(fields, "globs"), ...applyTo];
  const tooComplex =
    written.join().length > LONGEST_GLOBS || written.some((glob) => glob.split(/\*+|\{/).length > MOST_WILDCARDS + 1);
  if (tooComplex) {
    const limits = `${MOST_WILDCARDS} wildcards each or ${grouped(LONGEST_GLOBS)} characters in all`;
    scan.warnings.push(`${file.source}: its patterns have more than ${limits}, so the rule applies everywhere`);
  }
  const globs = tooComplex ? [] : written;
  const document: Document = {
    ...file,
    text: body,
    linesBefore: file.text.split("\n").length - body.split("\n").length,
    title: INSTRUCTION_FILES.rule,
    scope: globs.length > 0 ? INSTRUCTION_FILES.globScope(globs) : undefined,
    reason: "a rule for every file",
    rank: origin.boundary ? 2 : 1,
    limit: FILE_LIMIT,
  };
  return { origin, document, globs, bases, onRequest: !always && written.length === 0 };
}

/** As in `.gitignore`, a pattern with no slash matches at any depth, a folder covers its files, and `!` excepts. */
export async function matcherOf({ globs, bases }: PathRule): Promise<(path: string) => boolean> {
  const { default: picomatch } = await import("picomatch");

  function anyOf(patterns: string[]): (path: string) => boolean {
    const expanded = patterns.flatMap((pattern) => {
      const bare = pattern.replace(/\\(?![[\](){}])/g, "/").replace(/\/$/, "");
      const anchored = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
      // Web frameworks use parentheses in folder names, and picomatch would read them as a group.
      const literal = anchored.replace(/(?<!\\)[()]/g, "\\$&");
      return !literal ? [] : literal.endsWith("*") ? [literal] : [literal, `${literal}/**`];
    });
    return picomatch(expanded, { dot: true, noextglob: true, nonegate: true, windows: false });
  }

  const wanted = globs.filter((glob) => !glob.startsWith("!"));
  const matches = anyOf(wanted.length > 0 ? wanted : ["**"]);
  const excepted = anyOf(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return (path) =>
    bases.some((base) => isInside(base, path) && matches(below(base, path)) && !excepted(below(base, path)));
}
