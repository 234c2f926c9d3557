import { firstFew, oneLine } from "../text/strings.ts";
import { decideRead, decideWrite, guardSettings, hasReadRules, restriction } from "./decide.ts";
import { isWithin } from "./paths.ts";
import {
  allow,
  allowedBy,
  ask,
  askOrRefuse,
  EVERY_CHANGE,
  type Location,
  type PolicyContext,
  type Ruling,
  refuseChange,
  restrictedBy,
  strictest,
} from "./policy.ts";
import { canBeRisky, riskOf } from "./risks.ts";
import { exactly, matchesCommand, matchesScript, parseRule, type Rule, ruleForTool } from "./rules.ts";
import { needsOutside } from "./sandbox-needs.ts";
import { analyse, type SimpleCommand } from "./shell/analyse.ts";
import { onlyReads, possibleReads, setsOnlyPlainVariables, visibleLosses, visibleWrites } from "./shell/effects.ts";
import { type Arg, normalised, programOf, textsOf } from "./shell/wrappers.ts";

/** `leaving` is a command that asks to run outside a working sandbox, and `none` means that there is no sandbox. */
type SandboxState = "sandboxed" | "leaving" | "none";

/** `folders` are those that the script may have entered so far, relative to the workspace. */
type ShellContext = PolicyContext & { sandbox: SandboxState; tool: string; folders: string[] };

const MAX_FOLDERS = 8;
/** The start of a command that runs tests, a linter or a compiler, whose further words change from one run to the next. */
const CHECKER =
  /^((npx|bunx|uvx|(pnpm|yarn|bundle) exec|[\w./-]*python[\d.]* -m) )?([\w./-]*\/)?(pytest|unittest|mypy|pyright|ruff|flake8|vitest|jest|mocha|tsc|eslint|prettier|biome|rspec|rubocop|phpunit|ctest)(?= |$)/;
const NO_SANDBOX = "pass --no-sandbox with --approval never";

export function decideCommand(tool: string, command: string, sandbox: SandboxState, base: PolicyContext): Ruling {
  const context: ShellContext = { ...base, sandbox, tool, folders: ["."] };
  const names = sandbox === "leaving" ? [tool, "unsandboxed"] : [tool];
  const spans = ({ name, pattern = "*" }: Rule): boolean => name === "script" && matchesScript(pattern, command);
  const restricted = restrictedBy(context, (rules) => ruleForTool(rules, ...names) ?? rules.find(spans));
  if (restricted?.verdict === "refuse") return restricted;
  if (sandbox === "leaving" && context.readOnly) return refuseChange(context);

  const { parts, unclear } = analyse(command);
  const rulings = parts.flatMap((part) => {
    const own = [...decideFiles(part, context), decidePart(part, context)];
    if (/^(cd|pushd)$/.test(programOf(part.words))) enter(part, context);
    return own;
  });
  rulings.push(restricted);
  if (unclear) rulings.push(decideUnclear(`The command cannot be checked: ${unclear}.`, context));
  return strictest(rulings, allow("It runs nothing."));
}

/**
 * The ruling on running outside the sandbox a command that did not ask to, but is known to fail inside. Asking now
 * saves a second question. Undefined if it stays inside, where `inside` is its ruling.
 */
export function decideLeaving(
  { tool, command, inside, canAsk }: { tool: string; command: string; inside: Ruling; canAsk: boolean },
  context: PolicyContext,
): Ruling | undefined {
  if (inside.verdict === "refuse" || !needsOutside(analyse(command).parts)) return undefined;
  const outside = decideCommand(tool, command, "leaving", context);
  if (outside.verdict !== "ask") return outside.verdict === "allow" && outside.by === "rule" ? outside : undefined;
  // What a rule lets run in the sandbox is not asked about, and what needs no yes there is not refused for want of one.
  return inside.verdict === "ask" || (inside.by === "mode" && canAsk) ? outside : undefined;
}

function decideUnclear(reason: string, context: ShellContext): Ruling {
  const { sandbox } = context;
  if (context.readOnly && sandbox !== "sandboxed") return refuseChange(context);
  const mayBeDenied = context.rules.deny.some(({ name }) => name === "bash");
  if (mayBeDenied || sandbox === "leaving") return askOrRefuse(context, reason, [], "write the command out plainly");
  return ask(context, reason, []);
}

function decidePart(part: SimpleCommand, context: ShellContext): Ruling {
  const { rules, sandbox } = context;
  const restricted = restrictedBy(context, (list) => list.find((rule) => applies(rule, context) && covers(rule, part)));
  if (restricted?.verdict === "refuse") return restricted;

  const risk =
    riskOf(part, (word) => locations(word, context).some(({ real }) => context.exists(real))) ?? lossOf(part, context);
  const harmless = !risk && onlyReads(part) && (sandbox === "sandboxed" || staysInside(part, context));
  if (context.readOnly && (risk || (sandbox !== "sandboxed" && !harmless))) return refuseChange(context);
  const suspected = rules.deny.find((rule) => applies(rule, context) && mayCover(rule, part));
  if (suspected) return decideUnclear(`${quoted(part)} may turn out to be what ${suspected.text} forbids.`, context);
  if (restricted) return restricted;

  const name = sandbox === "leaving" ? "unsandboxed" : "bash";
  const allowed =
    blanketRule(context) ?? rules.allow.find((rule) => rule.name === name && permits(rule, part, sandbox));
  if (allowed) return allowedBy(allowed);
  if (harmless) return allow("It only reads.");

  const always = ruleFor(name, part, risk === undefined && sandbox !== "leaving", sandbox);
  const what = risk ? `${quoted(part)} ${risk}.` : undefined;
  if (sandbox === "leaving") {
    const rule = always.length > 0 ? `add ${always.join("")} to permissions.allow, or ` : "";
    const reason = `${what ? `${what} It` : quoted(part)} would run outside the sandbox.`;
    return askOrRefuse(context, reason, always, rule + NO_SANDBOX);
  }
  if (what) return ask(context, what, always);
  if (sandbox === "none") return ask(context, "There is no sandbox to confine the command.", always);
  if (context.approval === "always") return ask(context, EVERY_CHANGE, always);
  return allow("It runs in the sandbox.");
}

/** What the part would destroy that the workspace history does not hold, in the words of a risk. */
function lossOf(part: SimpleCommand, context: ShellContext): string | undefined {
  const { unheld, exists } = context;
  if (!unheld) return undefined;
  const isFolder = (word: Arg): boolean => locations(word, context).some(({ real }) => exists(`${real}/`));
  const removes = /^(rm|unlink)$/.test(programOf(part.words));
  const lost = visibleLosses(part, isFolder).flatMap((arg) =>
    locations(arg, context).flatMap(({ named, real }) => {
      // Removing a link spares its target, and writing to one does not.
      const path = removes ? `${context.locate(`${named}/..`).real}/${named.slice(named.lastIndexOf("/") + 1)}` : real;
      return unheld(path, arg.kind === "glob") ?? [];
    }),
  );
  return lost.length > 0 ? `destroys ${firstFew([...new Set(lost)], 3)}, which /undo could not bring back` : undefined;
}

/** Applies the path rules and the settings guard to the files that a command names. */
function decideFiles(part: SimpleCommand, context: ShellContext): (Ruling | undefined)[] {
  const reads = hasReadRules(context) ? possibleReads(part).flatMap((arg) => locations(arg, context)) : [];
  const writes = visibleWrites(part).flatMap((arg) => locations(arg, context));
  return [
    ...reads.map((location) => restriction("read", location, context)),
    ...writes.flatMap((location) => [restriction("edit", location, context), guardSettings(location, context)]),
    ...part.outputs.map((output) => decideOutput(output, context)),
    context.sandbox !== "sandboxed" && context.readOnly && writes.length > 0 ? refuseChange(context) : undefined,
  ];
}

/** A redirection is an edit, which a rule that allows the program does not cover. */
function decideOutput(output: Arg, context: ShellContext): Ruling | undefined {
  const { sandbox } = context;
  if (sandbox === "sandboxed" && context.approval !== "always") return undefined;
  if (blanketRule(context)) return undefined;
  const reason = `The command writes to ${oneLine(output.text, 80)}`;
  if (sandbox === "leaving") return askOrRefuse(context, `${reason} outside the sandbox.`, [], NO_SANDBOX);
  const targets = output.kind === "literal" ? locations(output, context) : [];
  const edits = targets.map((location) => decideWrite(location, context));
  if (edits.length > 0 && edits.every((edit) => edit.verdict === "allow" && edit.by === "rule")) return edits[0];
  const isInside = targets.length > 0 && targets.every(({ real }) => isWithin(real, context.workspace));
  return ask(context, `${reason}.`, isInside ? ["edit(**)"] : []);
}

/** An allow rule for `bash` never lets a command out of the sandbox. */
function blanketRule({ rules, sandbox, tool }: ShellContext): Rule | undefined {
  if (sandbox !== "leaving") return ruleForTool(rules.allow, tool);
  return rules.allow.find(({ name, pattern }) => name === "unsandboxed" && pattern === undefined);
}

function staysInside(part: SimpleCommand, context: ShellContext): boolean {
  if (programOf(part.words) === "cd" && !/^[^-]/.test(part.words[1]?.text ?? "")) return false;
  return possibleReads(part).every(
    (arg) =>
      arg.kind !== "computed" &&
      !/^~[^/]/.test(arg.text) &&
      !(arg.kind === "glob" && /(^|\/)\.[^/]*[*?[]/.test(arg.text)) &&
      locations(arg, context).every((location) => decideRead(location, context).verdict === "allow"),
  );
}

/** A `cd` may fail or be in a subshell, so a path is judged from every folder that the script may be in. */
function enter(part: SimpleCommand, context: ShellContext): void {
  const target = part.words.slice(1).find(({ text }) => !text.startsWith("-")) ?? { text: "~", kind: "literal" };
  const entered = locations(target, context).map(({ real }) => real);
  context.folders = [...new Set([".", ...entered, ...context.folders])].slice(0, MAX_FOLDERS);
}

function locations({ text }: Arg, { home, folders, locate }: ShellContext): Location[] {
  const path = text.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home).replace(/^\$\{?PWD\}?(?=\/)/, ".");
  return (path.startsWith("/") ? [path] : folders.map((folder) => `${folder}/${path}`)).map(locate);
}

function applies({ name }: Rule, { sandbox }: ShellContext): boolean {
  return name === "bash" || (name === "unsandboxed" && sandbox === "leaving");
}

/** Whether a script may run a command that the rule covers. */
export function mayRun(rule: Rule, script: string): boolean {
  if (rule.name === "script") return matchesScript(rule.pattern ?? "", script);
  if (rule.name !== "bash") return false;
  const { parts, unclear } = analyse(script);
  return Boolean(unclear) || parts.some((part) => covers(rule, part) || mayCover(rule, part));
}

/** A deny or ask rule also matches the command with more arguments, or with its program given as a path. */
function covers({ pattern }: Rule, { words }: SimpleCommand): boolean {
  if (pattern === undefined || words.length === 0) return false;
  return [words, normalised(words)].some((spelling) =>
    matchesCommand(`${pattern.replace(/ \*$/, "")} *`, lineOf(spelling)),
  );
}

/** Whether the command could match the rule once its first computed word is known. */
function mayCover({ pattern = "" }: Rule, part: SimpleCommand): boolean {
  const words = normalised(part.words);
  const unknown = words.findIndex(({ kind }) => kind === "computed");
  return unknown > 0 && pattern.startsWith(`${lineOf(words.slice(0, unknown))} `);
}

function permits({ pattern }: Rule, part: SimpleCommand, sandbox: SandboxState): boolean {
  if (pattern === undefined || (sandbox !== "sandboxed" && !setsOnlyPlainVariables(part))) return false;
  return matchesCommand(pattern, lineOf(part.words));
}

/** The rule that an "always" answer adds: a checker or a program with its subcommand if `broad`, or else the exact command. */
function ruleFor(name: string, part: SimpleCommand, broad: boolean, sandbox: SandboxState): string[] {
  const [program, verb, script] = part.words;
  let pattern = exactly(lineOf(part.words));
  const runsScript = verb?.text === "run" && script?.kind === "literal" && !script.text.startsWith("-");
  const [checker] = CHECKER.exec(pattern) ?? [];
  if (broad && checker) pattern = `${checker} *`;
  else if (broad && program && verb && (runsScript || isPlainVerb(program, verb))) {
    pattern = `${exactly(lineOf(part.words.slice(0, runsScript ? 3 : 2)))} *`;
  } else if (part.words.some(({ kind }) => kind === "computed") || part.stdin !== undefined) return [];
  const rule = parseRule(`${name}(${pattern})`);
  return "problem" in rule || !permits(rule, part, sandbox) ? [] : [rule.text];
}

function isPlainVerb(program: Arg, verb: Arg): boolean {
  return /^[a-z][a-z-]*$/.test(verb.text) && verb.text !== "run" && !canBeRisky(programOf([program]), verb.text);
}

function lineOf(words: Arg[]): string {
  return textsOf(words).join(" ").replace(/\s+/g, " ");
}

function quoted(part: SimpleCommand): string {
  const words = part.words.length > 0 ? part.words : [...part.inputs, ...part.outputs];
  return `\`${oneLine(lineOf(words) || part.assigns.join(" "), 80)}\``;
}
