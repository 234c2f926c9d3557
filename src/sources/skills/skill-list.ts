import { basename, dirname } from "node:path";
import { estimateTokens } from "../../context/tokens/estimate.ts";
import { SKILLS } from "../../context/wording.ts";
import { displayPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { PromptPart } from "../../log/facts.ts";
import { groupBy } from "../../text/group-by.ts";
import { counted, grouped, oneLine } from "../../text/strings.ts";
import type { Skill } from "./skills.ts";

const WINDOW_SHARE = 0.03;
const LEAST_BUDGET = 400;
const MOST_BUDGET = 6000;
const SHORT_DESCRIPTION = 100;
const MOST_FOLDERS = 12;

/** The list of skills, in the most detailed form that fits its budget, and an empty part for each user-only skill. */
export function skillParts(all: readonly Skill[], places: Places, window: number, warnings: string[]): PromptPart[] {
  const layer = "workspace";
  const skills = all.filter(({ forModel }) => forModel);
  const unlisted = all.flatMap(({ name, source, forModel }): PromptPart[] =>
    forModel ? [] : [{ layer, source, text: "", status: "deferred", reason: `only /skill:${name} loads it` }],
  );
  if (skills.length === 0) return unlisted;

  const budget = Math.min(MOST_BUDGET, Math.max(LEAST_BUDGET, Math.floor(window * WINDOW_SHARE)));
  const forms = [
    { how: "in full", list: (): string => described(skills, Number.POSITIVE_INFINITY) },
    { how: "with short descriptions", list: (): string => described(skills, SHORT_DESCRIPTION) },
    { how: "by name only", list: (): string => named(skills) },
  ];
  const form = forms.find(({ list }) => estimateTokens(`${SKILLS.list}\n${list()}`) <= budget) ?? {
    how: "by folder only, for the model to search",
    list: (): string => searchable(skills, places),
  };
  const whole = form === forms[0];
  const reason = `${counted(skills.length, "skill")} listed ${form.how}, within ${grouped(budget)} tokens`;
  if (!whole) warnings.push(`The skill list was shortened: ${reason}. /skill:name still loads any of them`);
  // The model opens a skill by reading its file, in which these stand as they were written.
  const plugins = skills.some(({ plugin }) => plugin) ? SKILLS.pluginRoot : "";
  const text = `${SKILLS.list}${plugins}\n${form.list()}`;
  return [{ layer, source: "skills", text, status: whole ? "included" : "clipped", reason }, ...unlisted];
}

function described(skills: readonly Skill[], length: number): string {
  return skills
    .map(({ name, description, source }) => `- ${name} (${source}): ${oneLine(description, length)}`)
    .join("\n");
}

/** Skills whose paths differ only in their name share a line. */
function named(skills: readonly Skill[]): string {
  const byPattern = groupBy(skills, ({ name, source }) => {
    const folder = dirname(source);
    return basename(folder) === name ? `${dirname(folder)}/NAME/${basename(source)}` : source;
  });
  return [...byPattern].map(([pattern, own]) => `- ${pattern}: ${own.map(({ name }) => name).join(", ")}`).join("\n");
}

function searchable(skills: readonly Skill[], places: Places): string {
  let folders = [...new Set(skills.map(({ collection }) => collection))];
  // A skill that is symlinked on its own has itself as its collection, so its parent folder is listed instead.
  if (folders.length > MOST_FOLDERS) {
    const holder = ({ collection, path }: Skill): string =>
      basename(collection) === basename(dirname(path)) ? dirname(collection) : collection;
    folders = [...new Set(skills.map(holder))];
  }
  return SKILLS.tooMany(skills.length, folders.map((folder) => displayPath(folder, places)).join(", "));
}
