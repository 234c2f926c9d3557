import { budget } from "../../context/budget.ts";
import { translateRule } from "../../foreign/settings/rules.ts";
import { displayPath } from "../../host/paths.ts";
import { modelName } from "../../model/model.ts";
import { parseRule } from "../../permissions/rules.ts";
import type { FileTerms } from "../../sources/terms.ts";
import { printable } from "../../text/printable.ts";
import { messageOf } from "../../text/strings.ts";
import { consents } from "../safety/consent.ts";
import type { ModelChoice } from "../session/model-choice.ts";
import { BUILT_IN_TOOLS, setupFor } from "../session/profile.ts";
import type { Runtime } from "../session/runtime.ts";
import { relatedModel } from "./related-model.ts";
import type { TurnTerms } from "./turn-terms.ts";

/** Puts a file's rules and model in force until the turn ends. What cannot be had is a warning, and the turn goes on. */
export async function adoptTerms(runtime: Runtime, terms: FileTerms, signal: AbortSignal): Promise<void> {
  const { path, scope, allowed, disallowed } = terms;
  const source = displayPath(path, runtime.places);
  const warn = (text: string): void => runtime.events.warn(printable(`${source}: ${text}`));
  if (terms.hasHooks) warn("the hooks of a skill or a command do not run. Move them to the settings");
  const offer = { file: path, scope, kind: "allowed-tools", items: allowed };
  const granted = allowed.length > 0 && (await consents(runtime, offer, signal)) ? allowed : [];
  const model = await modelFor(runtime, terms).catch((error: unknown) => {
    warn(`its model ${terms.model} is not used: ${messageOf(error)}`);
    return undefined;
  });

  const adopted: TurnTerms = runtime.terms ?? { allow: [], deny: [], origins: {} };
  for (const [verdict, list] of [
    ["allow", granted],
    ["deny", disallowed],
  ] as const) {
    for (const written of list) {
      const found = rulesOf(runtime, written, verdict === "deny");
      if ("problem" in found) warn(`${written} is not in force: ${found.problem}`);
      for (const rule of "rules" in found ? found.rules : []) {
        adopted[verdict].push(rule);
        adopted.origins[rule] = `${written} in ${source}`;
      }
    }
  }
  runtime.terms = { ...adopted, model: model ?? adopted.model };
}

/** A rule may name one of Claude Code's tools, or one that this session has. */
export function rulesOf(runtime: Runtime, written: string, restricts: boolean): ReturnType<typeof translateRule> {
  const { workspace } = runtime.places;
  const translated = translateRule(written, restricts, { workspace, origin: workspace, bases: [workspace] });
  const isOurs = BUILT_IN_TOOLS.includes(written) || runtime.tools().some(({ name }) => name === written);
  if ("problem" in translated) return isOurs ? { rules: [written] } : translated;
  const faulty = translated.rules.map(parseRule).find((rule) => "problem" in rule);
  return faulty && "problem" in faulty ? { problem: `it ${faulty.problem}` } : translated;
}

async function modelFor(runtime: Runtime, { model: wanted, scope }: FileTerms): Promise<ModelChoice | undefined> {
  const { places, resources, journal } = runtime;
  const profile = runtime.profile();
  const current = profile.model.model;
  if (!wanted || !profile.model.provider) return undefined;
  const name = await relatedModel(places, wanted, current);
  if (name === modelName(current)) return undefined;
  // Otherwise a cloned repository could send the work to another vendor, or have a model downloaded.
  const staysPut = name.startsWith(`${current.provider}/`) && current.provider !== "local";
  if (scope === "folder" && !resources.trusted && !staysPut) throw new Error("the folder is not trusted");
  const model = await runtime.otherModel(name);
  if (!model.provider) throw new Error(model.missing);
  const { used, limit } = budget(journal.view, setupFor({ ...profile, model }));
  if (used > limit) throw new Error("the conversation does not fit its window");
  return model;
}
