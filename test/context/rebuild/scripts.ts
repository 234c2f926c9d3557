import type { ScriptedStep } from "../../../src/library/testing/scripted-provider.ts";
import type { Event } from "../../../src/loop/events.ts";
import type { Request } from "../../../src/model/provider.ts";
import { calls, code } from "../../support/agent.ts";

export const small = (contextWindow: number, summary?: ScriptedStep) => ({
  script: { model: { contextWindow }, summary },
});
export const rebuilds = (events: Event[]) =>
  events.flatMap((event) => (event.type === "rebuild" ? [event.rebuild] : []));
export const summaries = (requests: Request[]) => requests.filter(({ purpose }) => purpose === "summary");

/** Steps whose bulk is the model's own prose, which only a checkpoint can shrink. */
export const talk = (steps: number, tag = "said", lines = 120) =>
  Array.from({ length: steps }, (_, n) => ({
    text: code(`${tag}${n}`, lines),
    ...calls("note", { text: `${tag} ${n}` }),
  }));
export const parts = (files: number, lines: number) =>
  Object.fromEntries(Array.from({ length: files }, (_, n) => [`part${n}.ts`, code(`part${n}`, lines)]));
export const reads = (files: number) => Array.from({ length: files }, (_, n) => calls("read", { path: `part${n}.ts` }));
export const skill = (name: string, body: string) => ({
  [`.weft/skills/${name}/SKILL.md`]: `---\ndescription: The ${name} skill\n---\n${body}`,
});
