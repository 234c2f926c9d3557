import type { ModelChoice } from "../session/model-choice.ts";
import type { Profile } from "../session/profile.ts";

/** What the skills and commands in use have changed, until the turn ends. The rules are in weft's syntax. */
export type TurnTerms = { allow: string[]; deny: string[]; origins: Record<string, string>; model?: ModelChoice };

export function withTerms(profile: Profile, terms: TurnTerms | undefined): Profile {
  if (!terms) return profile;
  const { permissions } = profile;
  const { allow, ask, deny } = permissions.rules;
  const rules = { allow: [...allow, ...terms.allow], ask, deny: [...deny, ...terms.deny] };
  const origins = { ...terms.origins, ...permissions.origins };
  return { ...profile, model: terms.model ?? profile.model, permissions: { ...permissions, rules, origins } };
}
