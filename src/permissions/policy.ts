import type { Rule, Rules } from "./rules.ts";

export type Permissions = {
  approval: "always" | "risky" | "never";
  readOnly: boolean;
  /** Plan mode. The guard treats it as `readOnly`, but the system prompt does not change with it. */
  planning?: boolean;
  sandbox: boolean;
  allowOutsideWorkspace: boolean;
  rules: Record<"allow" | "ask" | "deny", readonly string[]>;
  /** By a rule's text: its `origin`. */
  origins?: Readonly<Record<string, string>>;
  /** By a tool's name: the rules that cover all that it may do. They grant nothing. Other tools are not confined. */
  confined?: Readonly<Record<string, readonly string[]>>;
  allowedHosts: readonly string[];
  /** Folders outside the workspace that may be changed. They may start with `~`, or be relative to the workspace. */
  writablePaths: readonly string[];
  /** On macOS, commands may ask the system to check certificates. It can then fetch a URL for them, past the proxy. */
  allowTrustd?: boolean;
};

/** Where a path leads. `named` is as it was written, and `real` has its links resolved. */
export type Location = { named: string; real: string };

/** Everything that a decision depends on. Paths are real and absolute, with forward slashes. */
export type PolicyContext = Pick<
  Permissions,
  "approval" | "readOnly" | "planning" | "allowOutsideWorkspace" | "allowedHosts" | "allowTrustd"
> & {
  rules: Rules;
  workspace: string;
  home: string;
  weftHome: string;
  /** The paths outside the workspace that file tools may read, and those that they may change. */
  readable(): string[];
  writable(): string[];
  /** Those of the `writable` paths that the user named. */
  addedFolders(): string[];
  credentials(): string[];
  /** A relative path starts at the workspace. */
  locate(path: string): Location;
  exists(path: string): boolean;
  /** Something at this path, or matching this glob, that the workspace history could not bring back. */
  unheld?(path: string, isGlob: boolean): string | undefined;
};

export type Ruling =
  | { verdict: "allow" | "refuse"; by: "mode" | "rule"; reason: string }
  /** `always` holds the rules that an "always" answer adds, and `remedy` says how to allow the call unattended. */
  | { verdict: "ask"; reason: string; always: string[]; remedy: string };

export function allow(reason: string): Ruling {
  return { verdict: "allow", by: "mode", reason };
}

export function refuse(reason: string): Ruling {
  return { verdict: "refuse", by: "mode", reason };
}

export function allowedBy(rule: Rule): Ruling {
  return { verdict: "allow", by: "rule", reason: `The rule ${rule.origin ?? rule.text} allows it.` };
}

/** Asks the user. With `--approval never` the call is allowed. */
export function ask(context: PolicyContext, reason: string, always: string[]): Ruling {
  if (context.approval === "never") return allow("--approval never allows it.");
  const rules = always.length > 0 ? `add ${always.join(" and ")} to permissions.allow, or ` : "";
  return { verdict: "ask", reason, always, remedy: `${rules}pass --approval never` };
}

/** The ruling of the deny rule that `find` picks, or else of the ask rule. Undefined if it picks neither. */
export function restrictedBy(context: PolicyContext, find: (rules: Rule[]) => Rule | undefined): Ruling | undefined {
  const denied = find(context.rules.deny);
  if (denied)
    return {
      verdict: "refuse",
      by: "rule",
      reason: `The rule ${denied.origin ?? `${denied.text} in permissions.deny`} forbids it.`,
    };
  const asked = find(context.rules.ask);
  return (
    asked && ask(context, `The rule ${asked.origin ?? `${asked.text} in permissions.ask`} asks for a yes first.`, [])
  );
}

/** Asks about something that needs an explicit yes. With `--approval never` the call is refused. */
export function askOrRefuse(context: PolicyContext, reason: string, always: string[], remedy: string): Ruling {
  if (context.approval === "never") return refuse(`${reason} To allow it, ${remedy}.`);
  return { verdict: "ask", reason, always, remedy };
}

export const EVERY_CHANGE = "--approval always asks before every change.";

export function refuseChange({ planning }: Pick<Permissions, "planning">): Ruling {
  if (planning)
    return refuse("Plan mode is on, and the call could change something. It must wait for an accepted plan.");
  return refuse("This session is read-only (--read-only), and the call could change something.");
}

/** A refusal wins over a question, and a question over a yes. Several questions become one. */
export function strictest(candidates: (Ruling | undefined)[], otherwise: Ruling): Ruling {
  const rulings = candidates.filter((ruling) => ruling !== undefined);
  const refusal = rulings.find((ruling) => ruling.verdict === "refuse");
  if (refusal) return refusal;
  const questions = rulings.filter((ruling) => ruling.verdict === "ask");
  if (questions.length === 0) {
    return rulings.find((ruling) => ruling.verdict === "allow" && ruling.by === "rule") ?? rulings[0] ?? otherwise;
  }
  const shown = questions.slice(0, 5);
  const canRemember = shown.length === questions.length && shown.every((question) => question.always.length > 0);
  return {
    verdict: "ask",
    reason: [...new Set(shown.map((question) => question.reason))].join(" "),
    always: canRemember ? [...new Set(shown.flatMap((question) => question.always))] : [],
    remedy: [...new Set(shown.map((question) => question.remedy))].join("; and "),
  };
}
