import { guardedName, isWithin } from "./paths.ts";
import {
  allow,
  allowedBy,
  alwaysAsk,
  ask,
  askedBy,
  deniedBy,
  EVERY_CHANGE,
  type Location,
  READ_ONLY,
  type Ruling,
  refuse,
  type Situation,
  strictest,
} from "./policy.ts";
import { exactly, matchesHost, matchesPath, type Rule, ruleForTool } from "./rules.ts";

/** A call that runs no shell command. */
export type Call = {
  name: string;
  kind: "read" | "search" | "edit" | "think" | "other";
  reads: string[];
  writes: string[];
};

type Access = "read" | "edit";

export function decideCall(call: Call, situation: Situation): Ruling {
  const { rules } = situation;
  // A bare `read` or `edit` covers every tool that names files to read or to change.
  const names = [call.name, ...(call.writes.length > 0 ? ["edit"] : call.reads.length > 0 ? ["read"] : [])];
  const named = (list: Rule[]): Rule | undefined => names.map((name) => ruleForTool(list, name)).find(Boolean);
  const denied = named(rules.deny);
  if (denied) return deniedBy(denied);
  // Memories are weft's own state, but they outlive the session.
  const changes = call.kind === "edit" || call.kind === "other" || call.writes.length > 0 || call.name === "memory";
  if (changes && situation.readOnly) return READ_ONLY;

  const asked = named(rules.ask);
  const allowed = call.kind === "other" ? ruleForTool(rules.allow, call.name) : named(rules.allow);
  const rulings = asked ? [askedBy(situation, asked)] : [];
  if (call.name === "memory" && situation.approval === "always")
    rulings.push(allowed ? allowedBy(allowed) : ask(situation, EVERY_CHANGE, [call.name]));
  if (call.kind === "think") return strictest(rulings, allow("It touches only weft's own state."));
  for (const path of call.reads) rulings.push(decideRead(situation.locate(path), situation));
  for (const path of call.writes) rulings.push(decideWrite(situation.locate(path), situation, allowed));
  if (call.kind === "other" || (call.kind === "edit" && call.writes.length === 0)) {
    const reason = `${call.name} is not marked read-only, and runs outside the sandbox.`;
    rulings.push(allowed ? allowedBy(allowed) : ask(situation, reason, [call.name]));
  }
  return strictest(rulings, allow("It changes nothing."));
}

export function decideHost(host: string, port: number, situation: Situation): Ruling {
  const find = (list: Rule[]): Rule | undefined =>
    list.find((rule) => rule.name === "host" && matchesHost(rule.pattern ?? "*", host, port));
  const denied = find(situation.rules.deny);
  if (denied) return deniedBy(denied);
  const asked = find(situation.rules.ask);
  if (asked) return askedBy(situation, asked);
  const allowed = find(situation.rules.allow);
  if (allowed) return allowedBy(allowed);
  if (situation.allowedHosts.some((pattern) => matchesHost(pattern, host, port))) {
    return { verdict: "allow", by: "rule", reason: "sandbox.allowedHosts lists it." };
  }
  const name = hostLabel(host, port);
  return ask(situation, `A command wants to reach ${name}, which is not an allowed host.`, [`host(${exactly(name)})`]);
}

/** A yes to one service of a machine is not a yes to its others, so the port is named unless it is the web's. */
export function hostLabel(host: string, port: number): string {
  if (port === 80 || port === 443) return host;
  return host.includes(":") && !host.startsWith("[") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** What deny and ask rules say of a path. They hold under either of its names, and in any letter case. */
export function restriction(access: Access, location: Location, situation: Situation): Ruling | undefined {
  const roots = { workspace: situation.workspace.toLowerCase(), home: situation.home.toLowerCase() };
  const covers = ({ name, pattern }: Rule): boolean =>
    // An edit shows the text around it, so what may not be read may not be edited.
    (name === access || name === "read") &&
    pattern !== undefined &&
    [location.named, location.real].some((path) => matchesPath(pattern.toLowerCase(), path.toLowerCase(), roots));
  const denied = situation.rules.deny.find(covers);
  if (denied) return deniedBy(denied);
  const asked = situation.rules.ask.find(covers);
  return asked && askedBy(situation, asked);
}

export function decideRead(location: Location, situation: Situation): Ruling {
  const { real } = location;
  const restricted = restriction("read", location, situation);
  const rules = allowRules(["read", "edit"], real, situation);
  const reachable =
    isWithin(real, situation.workspace) ||
    situation.allowOutsideWorkspace ||
    rules.length > 0 ||
    [...situation.readable(), ...situation.writable()].some((folder) => isWithin(real, folder));
  const own = reachable ? guardCredentials("read", real, rules, situation) : outside(location, situation);
  return strictest(
    [restricted, own].filter((ruling) => ruling !== undefined),
    allow("It only reads."),
  );
}

export function hasReadRules({ rules }: Situation): boolean {
  return [...rules.deny, ...rules.ask].some(({ name, pattern }) => name === "read" && pattern !== undefined);
}

/** Whether some file in a folder that may be read could itself be guarded. */
export function restrictsReadsIn(folder: string, situation: Situation): boolean {
  return hasReadRules(situation) || situation.credentials().some((path) => isWithin(path, folder));
}

export function decideWrite(location: Location, situation: Situation, blanket?: Rule): Ruling {
  const { real } = location;
  const rules = allowRules(["edit"], real, situation);
  const reachable =
    isWithin(real, situation.workspace) ||
    situation.allowOutsideWorkspace ||
    rules.length > 0 ||
    situation.writable().some((folder) => isWithin(real, folder));
  const rulings = [
    restriction("edit", location, situation),
    reachable ? guardCredentials("edit", real, rules, situation) : outside(location, situation),
    guardSettings(location, situation),
  ].filter((ruling) => ruling !== undefined);
  const allowed = rules[0] ?? blanket;
  if (allowed) rulings.push(allowedBy(allowed));
  else if (situation.approval === "always" && rulings.length === 0) {
    const pattern = isWithin(real, situation.workspace) ? "**" : patternFor(real, situation);
    rulings.push(ask(situation, EVERY_CHANGE, [`edit(${pattern})`]));
  }
  return strictest(rulings, allow("It edits a file that it may change."));
}

/** Only a rule that spells the guarded name out lifts this guard: `edit(**)` is not a yes to git's hooks. */
export function guardSettings({ named, real }: Location, situation: Situation): Ruling | undefined {
  const { workspace, weftHome } = situation;
  // A workspace may itself lie under a guarded name, as a subagent's worktree does.
  const inOwnHome = isWithin(real, weftHome) && !(isWithin(real, workspace) && isWithin(workspace, `${weftHome}/`));
  const name = inOwnHome
    ? weftHome.slice(weftHome.lastIndexOf("/") + 1)
    : (guardedName(shown(real, situation)) ?? guardedName(shown(named, situation)));
  if (name === undefined) return undefined;
  const rule = `edit(${patternFor(real, situation)})`;
  const lifted = allowRules(["edit"], real, situation).find(
    ({ text, pattern }) => text === rule || pattern?.toLowerCase().includes(name.toLowerCase()),
  );
  if (lifted) return allowedBy(lifted);
  let what = "can make code run later without a question";
  if (name === ".git") what = "is one of git's own files";
  else if (inOwnHome || name.startsWith(".weft")) what = "is part of weft's own settings";
  return alwaysAsk(situation, `${shown(real, situation)} ${what}.`, [rule], `add ${rule} to permissions.allow`);
}

function guardCredentials(access: Access, real: string, rules: Rule[], situation: Situation): Ruling | undefined {
  const store = situation.credentials().find((path) => isWithin(real.toLowerCase(), path.toLowerCase()));
  if (store === undefined) return undefined;
  const name = store.slice(store.lastIndexOf("/") + 1);
  const lifted = rules.find(({ pattern }) => pattern?.includes(name));
  if (lifted) return allowedBy(lifted);
  const rule = `${access}(${patternFor(real, situation)})`;
  return alwaysAsk(situation, `${real} may hold credentials.`, [rule], `add ${rule} to permissions.allow`);
}

function outside({ named, real }: Location, situation: Situation): Ruling {
  const subject = named === real ? real : `${shown(named, situation)} leads to ${real}, which`;
  return refuse(`${subject} is outside the workspace. To allow it, pass --allow-outside-workspace.`);
}

function allowRules(names: Access[], real: string, situation: Situation): Rule[] {
  return situation.rules.allow.filter(
    ({ name, pattern }) =>
      names.some((access) => access === name) && pattern !== undefined && matchesPath(pattern, real, situation),
  );
}

function shown(path: string, { workspace }: Situation): string {
  return isWithin(path, workspace) ? path.slice(workspace.length).replace(/^\//, "") : path;
}

function patternFor(real: string, situation: Situation): string {
  const path = exactly(shown(real, situation));
  return path.includes("/") ? path : `./${path}`;
}
