import { tokensOf } from "../context/items.ts";
import { DEFAULT_ROLE, type Part, promptChanges } from "../context/prompt.ts";
import type { View } from "../context/view.ts";
import { type Entry, promptContent } from "../log/entries.ts";
import { textOf } from "../model/messages.ts";
import { counted, firstFew, grouped, oneLine, percent } from "../text/strings.ts";
import type { Explanation } from "./explain.ts";
import { quotedIn } from "./forms.ts";

/** A `warning` is likely a mistake. A `note` is something in force that the user may have forgotten. */
export type Finding = {
  topic: "system prompt" | "instructions" | "skills" | "input" | "tools" | "compaction";
  level: "warning" | "note";
  text: string;
};

/** `branch` holds the entries before the request, and `explanation` is that request's. */
type Subject = { view: View; branch: readonly Entry[]; explanation: Explanation };

const LONG_ROLE = 2000;
/** The fixed prompt gets a warning once it is over both this share of the window and this many tokens. */
const CROWDING = { share: 0.1, tokens: 3000 };
const HEAVY_TOOLS = 800;
/** A shorter line may well appear twice by chance. */
const SHORTEST_REPEAT = 30;

/** Goes through the usual causes of odd behaviour in one request. Warnings come first. */
export function check(subject: Subject): Finding[] {
  const findings = [systemPrompt, leftOut, repeats, inForce, templates, tools, compaction].flatMap((look) =>
    look(subject),
  );
  return findings.toSorted((a, b) => Number(b.level === "warning") - Number(a.level === "warning"));
}

function warning(topic: Finding["topic"], text: string): Finding {
  return { topic, level: "warning", text };
}

function note(topic: Finding["topic"], text: string): Finding {
  return { topic, level: "note", text };
}

function systemPrompt({ view, explanation: { parts, window } }: Subject): Finding[] {
  if (!view.prompt) return [note("system prompt", "The agent did not save its prompt, so that cannot be checked.")];
  const findings: Finding[] = [];
  const role = parts.filter((part) => part.layer === "role" && part.tokens > 0);
  for (const [index, { source, tokens }] of role.entries()) {
    if (index > 0) findings.push(note("system prompt", `${source} adds ${counted(tokens, "token")} to the role.`));
    else if (source !== DEFAULT_ROLE)
      findings.push(warning("system prompt", `${source} replaces weft's role and general rules.`));
    if (tokens > LONG_ROLE)
      findings.push(warning("system prompt", `${source} is very long: ${grouped(tokens)} tokens in every request.`));
  }
  const fixed = parts.slice(0, view.prompt.parts.length).toSorted((a, b) => b.tokens - a.tokens);
  const total = tokensOf(fixed);
  if (total > Math.max(CROWDING.tokens, window * CROWDING.share)) {
    const largest = fixed.slice(0, 3).map(({ source, tokens }) => `${source} (${grouped(tokens)})`);
    const size = `${grouped(total)} tokens, ${percent(total / window)} of the window`;
    findings.push(warning("system prompt", `The fixed prompt takes ${size}. The largest parts: ${firstFew(largest)}.`));
  }
  return findings;
}

function leftOut({ view }: Subject): Finding[] {
  return (view.prompt?.parts ?? []).flatMap(({ layer, source, status, reason, harmless }) => {
    if ((status !== "skipped" && status !== "clipped") || layer === "project") return [];
    const isSkill = layer === "workspace" && /skill/i.test(source + reason);
    const isTool = layer === "tools" || source.startsWith("mcp:");
    const topic = isSkill ? "skills" : layer === "role" ? "system prompt" : isTool ? "tools" : "instructions";
    return (harmless ? note : warning)(
      topic,
      `${source} was ${status === "skipped" ? "left out" : "shortened"}: ${reason.replace(/(?<![.?])$/, ".")}`,
    );
  });
}

function repeats({ view }: Subject): Finding[] {
  const texts = [
    ...(view.prompt?.saved.parts.filter(({ layer }) => layer !== "project") ?? []),
    ...view.items
      .filter(({ kind }) => kind === "rule")
      .map(({ label, message }) => ({ source: label, text: textOf(message.content) })),
  ];
  const firstIn = new Map<string, string>();
  const repeated = new Map<string, string[]>();
  for (const { source, text } of texts) {
    // Examples and code repeat themselves for good reason.
    if (source === "--examples" || source === "--schema") continue;
    const prose = text.split(/^\s*```.*$/m).filter((_, index) => index % 2 === 0);
    const heads = new Set(text.match(/^.+(?=\n[ |:]*[-=]{3}[-= |:]*$)/gm));
    for (const line of prose.join("\n").split("\n")) {
      // A heading, or the head of a table, says nothing by itself.
      if (/^\s*#{1,6}\s/.test(line) || heads.has(line)) continue;
      const words = line.replace(/^\s*(?:[-*+]|\d+[.)])\s+/, "").trim();
      const key = words.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ");
      // A character of Chinese or Japanese says about as much as three letters.
      if (key.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, "...").length < SHORTEST_REPEAT) continue;
      const first = firstIn.get(key.trim());
      if (first === undefined) firstIn.set(key.trim(), source);
      else {
        const where = first === source ? `${source} repeats its own text` : `${source} repeats ${first}`;
        const lines = repeated.get(where) ?? [];
        lines.push(words);
        repeated.set(where, lines);
      }
    }
  }
  return [...repeated].map(([where, lines]) =>
    warning("instructions", `${where}, in ${counted(lines.length, "line")}: "${oneLine(lines[0] ?? "", 80)}"`),
  );
}

function inForce({ view: { prompt, pendingPrompt, items } }: Subject): Finding[] {
  const given = (prompt?.saved.parts ?? [])
    .filter(({ layer, source, text }) => text && (layer === "instructions" || source === "--workspace-description"))
    .map(({ source, text }) => note("instructions", `${source} is in force: "${oneLine(text, 160)}"`));
  const rules = items.filter(({ kind }) => kind === "rule").map(({ label }) => label);
  const skills = items.filter(({ kind, folded }) => kind === "skill" && !folded).map(({ label }) => label);
  const changed = (prompt && pendingPrompt ? promptChanges(prompt.saved, pendingPrompt.saved) : [])
    .map(({ source }) => source)
    .filter((source) => source !== "date");
  const stale = `The prompt still holds the old form of ${firstFew(changed)}, until the next rebuild or /reload.`;
  if (rules.length > 0)
    given.push(note("instructions", `Rules for paths that were touched are in force: ${firstFew(rules)}.`));
  if (skills.length > 0) given.push(note("skills", `In use: ${firstFew(skills)}.`));
  if (changed.length > 0) given.push(note("instructions", stale));
  return given;
}

function templates({ branch }: Subject): Finding[] {
  const facts = branch.flatMap((entry) =>
    entry.type === "custom" && entry.data.kind === "template" ? entry.data : [],
  );
  const latest = new Map(facts.map(({ source, typed }) => [source, typed]));
  return [...latest].map(([source, typed]) =>
    note("input", `The model was not given "${oneLine(typed, 80)}", but what ${source} made of it.`),
  );
}

function tools({ explanation: { parts } }: Subject): Finding[] {
  const origins = new Map<string, Part[]>();
  for (const part of parts) {
    const origin = part.layer === "tools" ? part.reason : part.source;
    const isForeign = part.layer === "tools" ? origin !== "built-in" && origin !== "mcp" : origin.startsWith("mcp:");
    if (isForeign && part.tokens > 0) origins.set(origin, [...(origins.get(origin) ?? []), part]);
  }
  return [...origins].map(([origin, own]) => {
    const names = own.filter(({ layer }) => layer === "tools").map(({ source }) => source);
    const offer =
      names.length > 0 ? `${counted(names.length, "tool")} (${firstFew(names)})` : "tools through the mcp tool";
    const tokens = tokensOf(own);
    const text = `${origin} offers ${offer}, for ${counted(tokens, "token")} in every request.`;
    return tokens > HEAVY_TOOLS ? warning("tools", text) : note("tools", text);
  });
}

function compaction({ view: { items, checkpoint }, branch }: Subject): Finding[] {
  const findings: Finding[] = [];
  const stubs = items.filter(({ folded }) => folded).map(({ label }) => oneLine(label, 40));
  if (stubs.length > 0)
    findings.push(note("compaction", `Folded to stubs, newest first: ${firstFew(stubs.toReversed())}.`));
  if (!checkpoint) return findings;

  const present = new Set(items.map(({ id }) => id));
  const start = branch.findLastIndex(({ type }) => type === "compaction");
  const behind = branch.slice(0, start).filter(({ id, type }) => type === "message" && !present.has(id));
  const gone = `${counted(behind.length, "message")} left the context at a checkpoint. /checkpoint shows what stands for them.`;
  findings.push(note("compaction", gone));
  const { details } = checkpoint;
  const made = branch[start];
  const quoted = made?.type === "compaction" ? quotedIn(made, behind).size : 0;
  const lost = details ? details.wordsOmitted : behind.filter(promptContent).length - quoted;
  const cut = details?.words.filter(({ shortened }) => shortened).length ?? 0;
  const problems = [
    lost > 0 && `The model no longer sees ${grouped(lost)} of your messages word for word.`,
    cut > 0 && `The model sees only the start and the end of ${grouped(cut)} of your messages.`,
    details?.rebuild.fallback && `The checkpoint has no new summary: ${details.rebuild.fallback}`,
    details?.skills.length && `Of these skills only the name is left: ${firstFew(details.skills)}.`,
  ];
  return [...findings, ...problems.flatMap((text) => (text ? warning("compaction", text) : []))];
}
