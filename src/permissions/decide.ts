import { guardedName, isWithin } from "./paths.ts";
import {
  allow,
  allowedBy,
  ask,
  askOrRefuse,
  EVERY_CHANGE,
  type Location,
  type PolicyContext,
  type Ruling,
  refuse,
  refuseChange,
  restrictedBy,
  strictest,
} from "./policy.ts";
import { bracketed, exactly, matchesHost, matchesPath, type Rule, ruleForTool } from "./rules.ts";

/** A call that runs no shell command. */
type Call = {
  name: string;
  kind: "read" | "search" | "edit" | "think" | "other";
  reads: string[];
  writes: string[];
};

type Access = "read" | "edit";

export function decideCall(call: Call, context: PolicyContext): Ruling {
  // A bare `read` or `edit` covers every tool that names files to read or to change.
  const names = [call.name, ...(call.writes.length > 0 ? ["edit"] : call.reads.length > 0 ? ["read"] : [])];
  const restricted = restrictedBy(context, (rules) => ruleForTool(rules, ...names));
  if (restricted?.verdict === "refuse") return restricted;
  // Saving a memory counts as a change, because it outlives the session.
  const changes = call.kind === "edit" || call.kind === "other" || call.writes.length > 0 || call.name === "memory";
  if (changes && context.readOnly) return refuseChange(context);

  const allowed = ruleForTool(context.rules.allow, ...(call.kind === "other" ? [call.name] : names));
  const rulings = [restricted];
  if (call.name === "memory" && context.approval === "always")
    rulings.push(allowed ? allowedBy(allowed) : ask(context, EVERY_CHANGE, [call.name]));
  if (call.kind === "think") return strictest(rulings, allow("It touches only weft's own state."));
  for (const path of call.reads) rulings.push(decideRead(context.locate(path), context));
  for (const path of call.writes) rulings.push(decideWrite(context.locate(path), context, allowed));
  if (call.kind === "other" || (call.kind === "edit" && call.writes.length === 0)) {
    const reason = `${call.name} is not marked read-only, and runs outside the sandbox.`;
    rulings.push(allowed ? allowedBy(allowed) : ask(context, reason, [call.name]));
  }
  return strictest(rulings, allow("It changes nothing."));
}

export function decideHost(host: string, port: number, context: PolicyContext): Ruling {
  const name = hostLabel(host, port);
  return (
    hostRestriction(host, port, context) ??
    hostAllowance(host, port, context) ??
    ask(context, `A command wants to reach ${name}, which is not an allowed host.`, [`host(${exactly(name)})`])
  );
}

/** What deny and ask rules say of a host. */
export function hostRestriction(host: string, port: number, context: PolicyContext): Ruling | undefined {
  const covers = ({ name, pattern = "*" }: Rule): boolean => name === "host" && matchesHost(pattern, host, port);
  return restrictedBy(context, (rules) => rules.find(covers));
}

/** What allows a host, if any pattern that `counts` does. */
export function hostAllowance(
  host: string,
  port: number,
  context: PolicyContext,
  counts: (pattern: string) => boolean = () => true,
): Ruling | undefined {
  const covers = (pattern: string): boolean => counts(pattern) && matchesHost(pattern, host, port);
  const rule = context.rules.allow.find(({ name, pattern = "*" }) => name === "host" && covers(pattern));
  if (rule) return allowedBy(rule);
  return context.allowedHosts.some(covers)
    ? { verdict: "allow", by: "rule", reason: "sandbox.allowedHosts lists it." }
    : undefined;
}

/** Names the port unless it is HTTP's or HTTPS's, so that allowing one service does not allow the whole machine. */
export function hostLabel(host: string, port: number): string {
  return port === 80 || port === 443 ? host : `${bracketed(host)}:${port}`;
}

/** What deny and ask rules say of a path. They match it as written or with links resolved, in any letter case. */
export function restriction(access: Access, location: Location, context: PolicyContext): Ruling | undefined {
  const roots = { workspace: context.workspace.toLowerCase(), home: context.home.toLowerCase() };
  const covers = ({ name, pattern }: Rule): boolean =>
    // An edit shows the text around it, so what may not be read may not be edited.
    (name === access || name === "read") &&
    pattern !== undefined &&
    [location.named, location.real].some((path) => matchesPath(pattern.toLowerCase(), path.toLowerCase(), roots));
  return restrictedBy(context, (rules) => rules.find(covers));
}

export function decideRead(location: Location, context: PolicyContext): Ruling {
  const rules = allowRules(["read", "edit"], location.real, context);
  const rulings = [restriction("read", location, context), guardAccess("read", location, rules, context)];
  return strictest(rulings, allow("It only reads."));
}

export function hasReadRules({ rules }: PolicyContext): boolean {
  return [...rules.deny, ...rules.ask].some(({ name, pattern }) => name === "read" && pattern !== undefined);
}

/** Whether some file in a folder that may be read could itself be guarded. */
export function restrictsReadsIn(folder: string, context: PolicyContext): boolean {
  return hasReadRules(context) || context.credentials().some((path) => isWithin(path, folder));
}

export function decideWrite(location: Location, context: PolicyContext, blanket?: Rule): Ruling {
  const { real } = location;
  const rules = allowRules(["edit"], real, context);
  const rulings = [
    restriction("edit", location, context),
    guardAccess("edit", location, rules, context),
    guardSettings(location, context),
  ];
  const allowed = rules[0] ?? blanket;
  if (allowed) rulings.push(allowedBy(allowed));
  else if (context.approval === "always" && !rulings.some(Boolean)) {
    const pattern = isWithin(real, context.workspace) ? "**" : patternFor(real, context);
    rulings.push(ask(context, EVERY_CHANGE, [`edit(${pattern})`]));
  }
  return strictest(rulings, allow("It edits a file that it may change."));
}

/** Asks before a settings file is changed. Only an allow rule that names the file lifts this, not `edit(**)`. */
export function guardSettings({ named, real }: Location, context: PolicyContext): Ruling | undefined {
  const { workspace, weftHome } = context;
  // A workspace may itself lie under a guarded name, as a subagent's worktree does.
  const inOwnHome = isWithin(real, weftHome) && !(isWithin(real, workspace) && isWithin(workspace, `${weftHome}/`));
  const name = inOwnHome
    ? weftHome.slice(weftHome.lastIndexOf("/") + 1)
    : (guardedName(shown(real, context)) ?? guardedName(shown(named, context)));
  if (name === undefined) return undefined;
  const rule = `edit(${patternFor(real, context)})`;
  const lifted = allowRules(["edit"], real, context).find(
    ({ text, pattern }) => text === rule || pattern?.toLowerCase().includes(name.toLowerCase()),
  );
  if (lifted) return allowedBy(lifted);
  let what = "can make code run later without a question";
  if (name === ".git") what = "is one of git's own files";
  else if (inOwnHome || name.startsWith(".weft")) what = "is part of weft's own settings";
  return askOrRefuse(context, `${shown(real, context)} ${what}.`, [rule], `add ${rule} to permissions.allow`);
}

/** Refuses an edit out of bounds, and asks before a read there or of credentials. `rules` are the allow rules that match. */
function guardAccess(
  access: Access,
  { named, real }: Location,
  rules: Rule[],
  context: PolicyContext,
): Ruling | undefined {
  const reachable =
    isWithin(real, context.workspace) ||
    context.allowOutsideWorkspace ||
    rules.length > 0 ||
    [...(access === "read" ? context.readable() : []), ...context.writable()].some((folder) => isWithin(real, folder));
  const subject = named === real ? real : `${shown(named, context)} leads to ${real}, which`;
  const outside = `${subject} is outside the workspace.`;
  const remedy = "open its folder with /add-dir or --add-dir, or pass --allow-outside-workspace";
  if (!reachable && access === "edit") return refuse(`${outside} To allow it, ${remedy}.`);
  const store = context.credentials().find((path) => isWithin(real.toLowerCase(), path.toLowerCase()));
  if (store === undefined)
    return reachable ? undefined : askOrRefuse(context, outside, [ruleToRead(real, context)], remedy);
  const name = store.slice(store.lastIndexOf("/") + 1);
  // A whole segment must name it: `/home/sophie/.config/**` holds the letters of `.config/op` by chance.
  const lifted = rules.find(({ pattern }) => pattern?.replaceAll("*", "").split("/").includes(name));
  if (lifted) return allowedBy(lifted);
  const rule = `${access}(${patternFor(real, context)})`;
  return askOrRefuse(context, `${real} may hold credentials.`, [rule], `add ${rule} to permissions.allow`);
}

/** What "always" adds for a read outside: the folder, unless that would open the home folder or a top one like `/etc`. */
function ruleToRead(real: string, context: PolicyContext): string {
  const folder = context.exists(`${real}/`) ? real : real.slice(0, real.lastIndexOf("/"));
  const isTooWide = isWithin(context.home, folder) || folder.lastIndexOf("/") <= 0;
  return isTooWide && folder !== real ? `read(${exactly(real)})` : `read(${exactly(folder.replace(/\/$/, ""))}/**)`;
}

function allowRules(names: Access[], real: string, context: PolicyContext): Rule[] {
  return context.rules.allow.filter(
    ({ name, pattern }) =>
      names.some((access) => access === name) && pattern !== undefined && matchesPath(pattern, real, context),
  );
}

function shown(path: string, { workspace }: PolicyContext): string {
  return isWithin(path, workspace) ? path.slice(workspace.length).replace(/^\//, "") : path;
}

function patternFor(real: string, context: PolicyContext): string {
  const path = exactly(shown(real, context));
  return path.includes("/") ? path : `./${path}`;
}
