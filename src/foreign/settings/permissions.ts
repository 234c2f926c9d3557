import { resolve } from "node:path";
import { displayPath, expandHome, slashed } from "../../host/paths.ts";
import { asList, asString, fieldAt } from "../../parse/fields.ts";
import { oneLine } from "../../text/strings.ts";
import type { ClaudeFile } from "./claude-files.ts";
import { translateRule } from "./rules.ts";
import { type ImportedRule, listUnused, type Reading, type RuleVerdict, warnOfUnused } from "./setup.ts";

/** What is wrong with a rule in weft's syntax, if anything. */
export type RuleCheck = (text: string) => string | undefined;

/** The rules of one list, each as it was written and as weft's rules. A fault is named with its line. */
export async function readRules(
  reading: Reading,
  file: ClaudeFile,
  verdict: RuleVerdict,
  check: RuleCheck,
): Promise<{ written: string; rules: ImportedRule[] }[]> {
  const restricts = verdict !== "allow";
  const source = displayPath(file.path, reading.places);
  const items = restricts
    ? await file.itemsAt(["permissions", verdict])
    : asList(fieldAt(file.value, "permissions", verdict)).map((value, index) => ({
        value,
        locate: () => file.locate(["permissions", verdict, index]),
      }));
  if (verdict === "deny") items.push(...(await otherDenials(reading, file)));
  const found = [];
  for (const { value, locate } of items) {
    const written = typeof value === "string" ? value : JSON.stringify(value);
    const translated = translateRule(written, restricts, file.anchors);
    const texts = "rules" in translated ? translated.rules : [];
    const problem = "problem" in translated ? translated.problem : texts.map(check).find(Boolean);
    const origin = `${written} in ${source}`;
    if (!problem) found.push({ written, rules: texts.map((text) => ({ verdict, text, origin })) });
    else {
      const reason = `the ${verdict} rule ${oneLine(written, 80)} is not in force: ${problem}`;
      (restricts ? warnOfUnused : listUnused)(reading, await locate(), reason);
    }
  }
  return found;
}

/** What the settings of Claude Code's sandbox and its old `ignorePatterns` forbid, written as its deny rules. */
async function otherDenials(reading: Reading, file: ClaudeFile): ReturnType<ClaudeFile["itemsAt"]> {
  const absolute = (path: string): string =>
    `/${slashed(resolve(file.anchors.origin, expandHome(path, reading.places.userHome)))}`;
  const lists: [string[], (item: string) => string][] = [
    [["ignorePatterns"], (pattern) => `Read(${pattern})`],
    [["sandbox", "filesystem", "denyRead"], (path) => `Read(${absolute(path)})`],
    [["sandbox", "filesystem", "denyWrite"], (path) => `Edit(${absolute(path)})`],
    [["sandbox", "network", "deniedDomains"], (domain) => `WebFetch(domain:${domain})`],
  ];
  const found = lists.map(async ([keys, asRule]) =>
    (await file.itemsAt(keys)).flatMap(({ value, locate }) =>
      asString(value) ? { value: asRule(asString(value)), locate } : [],
    ),
  );
  return (await Promise.all(found)).flat();
}
