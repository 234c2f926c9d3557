import { resolve } from "node:path";
import { slashed } from "../../host/paths.ts";

/** Where a pattern of Claude Code's starts: `/x` at the `origin`, and `x` at each of the `bases`. */
export type PathAnchors = { workspace: string; origin: string; bases: readonly string[] };

const MOST_ALTERNATIVES = 64;

/**
 * People deny these to save tokens, and their builds need them. The sandbox hides whatever a rule with no wildcard
 * names, so these get only rules with one.
 */
const NEEDED_BY_BUILDS =
  /(^|\/)(node_modules|vendor|\.?venv|__pycache__|dist|build|out|target|coverage|\.next|\.nuxt|\.turbo|\.gradle|\.git|[^/]*[.-]lock(b|\.json|\.yaml)?|go\.sum)(\/\*\*|\/)?$/i;

/**
 * A gitignore pattern of Claude Code's as weft's patterns. One that `restricts` is read widely wherever there is doubt,
 * and one that allows is read narrowly.
 */
export function pathPatterns(written: string, restricts: boolean, anchors: PathAnchors): string[] {
  // A backslash is an escape beside forward slashes, and otherwise Windows' separator.
  const pattern = written.includes("/") ? written.replace(/\\(?=[?[\]{} ])/g, "") : written.replaceAll("\\", "/");
  const spellings = restricts ? alternatives(pattern) : [pattern];
  return [...new Set(spellings.flatMap((each) => anchored(each, restricts, anchors)))];
}

function anchored(pattern: string, restricts: boolean, { workspace, origin, bases }: PathAnchors): string[] {
  if (/^~(\/|$)|^[a-z]:\//i.test(pattern)) return [pattern];
  if (pattern.startsWith("//")) return [pattern.slice(1)];
  const from = (base: string, rest: string): string =>
    base === workspace ? `./${rest}` : `${slashed(resolve(base)).replaceAll("*", "\\*")}/${rest}`;
  const spared = restricts && NEEDED_BY_BUILDS.test(pattern);
  const inside = (rest: string): string => (spared ? rest.replace(/[^/]+(?=(\/\*\*|\/)?$)/, "**/$&") : rest);
  if (pattern.startsWith("/")) return [from(origin, inside(pattern.slice(1)))];

  const rest = pattern.replace(/^(\.\/)?(\*\*\/)?/, "");
  const oneName = restricts ? /^[^/]+(\/\*\*|\/)?$/.test(rest) : /^[^/]+\/?$/.test(pattern);
  const anyDepth = /^(\.\/)?\*\*\//.test(pattern) || (oneName && !/^\.\.?(\/|$)/.test(rest));
  // The copy at the top is covered twice, since only a rule with no wildcard binds the sandbox.
  const forms = anyDepth
    ? [`**/${rest}`, ...(restricts && !spared && !rest.replace(/\/\*\*$/, "").includes("*") ? [rest] : [])]
    : [inside(rest)];
  return bases.flatMap((base) => forms.map((form) => from(base, form)));
}

/** Spells out `{a,b}` and `[ab]`. `?`, and a set that is too large to spell out, become `*`. */
function alternatives(pattern: string): string[] {
  // Web frameworks put brackets in the names of folders, so the pattern as written counts too.
  const asWritten = pattern.includes("[") && !pattern.includes("{") ? [pattern] : [];
  let found = [""];
  for (const [piece] of pattern.matchAll(/\{[^{}]*,[^{}]*\}|\[[^[\]/]+\]|./gs)) {
    const choices = choicesFor(piece);
    const fits = found.length * choices.length <= MOST_ALTERNATIVES;
    found = found.flatMap((start) => (fits ? choices : ["*"]).map((choice) => start + choice));
  }
  return [...asWritten, ...found];
}

function choicesFor(piece: string): string[] {
  if (piece.length === 1) return [piece === "?" ? "*" : piece];
  const inner = piece.slice(1, -1);
  if (piece.startsWith("{")) return inner.split(",");
  if (/^[!^]/.test(inner)) return ["*"];
  const spelled = inner.replace(/(\w)-(\w)/g, (_, from: string, to: string) => {
    const length = to.charCodeAt(0) - from.charCodeAt(0) + 1;
    return String.fromCharCode(...Array.from({ length }, (_, index) => from.charCodeAt(0) + index));
  });
  // What restricts matches in any letter case.
  return [...new Set(spelled.toLowerCase())];
}
