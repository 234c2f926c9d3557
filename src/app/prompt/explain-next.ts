import type { Part } from "../../context/prompt.ts";
import { type Explanation, explain } from "../../report/explain.ts";
import { setupFor } from "../session/profile.ts";
import type { Runtime } from "../session/runtime.ts";

/** The next request, with the file of each skill and command. The log leaves those out, as no request depends on them. */
export async function explainNext({ journal, resources, profile }: Runtime): Promise<Explanation> {
  const explanation = explain(journal.view, setupFor(profile()));
  const waiting = (source: string, reason: string): Part => ({
    layer: "workspace",
    source,
    tokens: 0,
    status: "deferred",
    reason,
  });
  const files = [
    ...resources.sources.skills.map(({ source, name }) => waiting(source, `the skill ${name}, read when it is needed`)),
    ...(await resources.templates()).map(({ source, name }) => waiting(source, `the command /${name}`)),
    ...resources.skippedTemplates.map(({ text: _, ...part }): Part => ({ ...part, tokens: 0 })),
  ];
  const { parts } = explanation;
  const listed = new Set(parts.map(({ source }) => source));
  const end = parts.findLastIndex(({ layer }) => layer === "workspace") + 1;
  return {
    ...explanation,
    parts: parts.toSpliced(end || parts.length, 0, ...files.filter(({ source }) => !listed.has(source))),
  };
}
