import { existsSync } from "node:fs";
import { isAbsolute, join, resolve, sep } from "node:path";
import { CLOUD_SECRET_PATHS } from "../../host/cloud-credentials.ts";
import { tokenFolder } from "../../host/oauth/auth-file.ts";
import { expandHome, realPath, slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import { decideRead } from "../../permissions/decide.ts";
import { CREDENTIALS } from "../../permissions/paths.ts";
import type { Location, Permissions, PolicyContext } from "../../permissions/policy.ts";
import { parseRule, type Rule } from "../../permissions/rules.ts";
import { promptHistoryFolder } from "../settings/places.ts";

/** Additions to the policy: rules from "always" answers, and more paths that file tools may read or change. */
export type Extras = { approved: string[]; readable(): readonly string[]; writable: string[] };

/** Gives the pure code in permissions/ access to the file system. Paths are resolved only when first needed. */
export function policyContextsIn(places: Places): (policy: Permissions, extras: Extras) => PolicyContext {
  const { workspace, userHome } = places;
  const real = (path: string): string => slashed(realPath(resolve(workspace, expandHome(path, userHome))));
  const homes = lazily(() => ({ home: real(userHome), weftHome: real(places.weftHome) }));
  const stores = [
    ...CREDENTIALS.map((name) => join(userHome, name)),
    ...[places.weftHome, places.piHome].flatMap((folder) => [join(folder, "auth.json"), join(folder, "models.json")]),
    ...CLOUD_SECRET_PATHS.flatMap((name) => places.env[name] || []),
    tokenFolder(places),
    // The history and the blobs hold copies of files that the model may not read.
    ...["mcp.json", "history", "blobs"].map((name) => join(places.weftHome, name)),
    promptHistoryFolder(places),
  ];
  const credentials = lazily(() => stores.map(real));

  function locate(path: string): Location {
    const absolute = isAbsolute(path) ? path : workspace + sep + path;
    return { named: slashed(resolve(absolute)), real: slashed(realPath(absolute)) };
  }

  return (policy, extras) => ({
    ...policy,
    ...homes(),
    rules: {
      allow: rulesOf([...policy.rules.allow, ...extras.approved], policy),
      ask: rulesOf(policy.rules.ask, policy),
      deny: rulesOf(policy.rules.deny, policy),
    },
    workspace: slashed(workspace),
    readable: lazily(() => extras.readable().map(real)),
    writable: lazily(() => [...policy.writablePaths, ...extras.writable].map(real)),
    addedFolders: () => policy.writablePaths.map(real),
    credentials,
    locate,
    exists: existsSync,
  });
}

/** Whether a file is kept from the model by a `read` rule, or as a store of credentials. */
export function isGuarded(path: string, places: Places, rules: Partial<Permissions["rules"]> = {}): boolean {
  const { allow = [], ask = [], deny = [] } = rules;
  const policy: Permissions = {
    approval: "risky",
    readOnly: true,
    sandbox: false,
    allowOutsideWorkspace: true,
    rules: { allow, ask, deny },
    allowedHosts: [],
    writablePaths: [],
  };
  const context = policyContextsIn(places)(policy, { approved: [], readable: () => [], writable: [] });
  return decideRead(context.locate(path), context).verdict !== "allow";
}

function rulesOf(texts: readonly string[], { origins }: Permissions): Rule[] {
  return texts.map((text) => ({ ...ruleOf(text), origin: origins?.[text] }));
}

function ruleOf(text: string): Rule {
  const rule = parseRule(text);
  if ("problem" in rule) throw new UsageError(`A permission rule ${rule.problem}`);
  return rule;
}

function lazily<T>(make: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= make());
}
