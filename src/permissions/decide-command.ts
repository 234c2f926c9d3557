import { oneLine } from "../text/strings.ts";
import { decideRead, decideWrite, guardSettings, hasReadRules, restriction } from "./decide.ts";
import { onlyReads, possibleReads, setsOnlyPlainVariables, visibleWrites } from "./effects.ts";
import { isWithin } from "./paths.ts";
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
  type Situation,
  strictest,
} from "./policy.ts";
import { canBeRisky, riskOf } from "./risks.ts";
import { exactly, matchesCommand, parseRule, type Rule, ruleForTool } from "./rules.ts";
import { analyse, type SimpleCommand } from "./shell.ts";
import { type Arg, normalised, programOf } from "./wrappers.ts";

/** `leaving` is a command that asks to run outside a working sandbox, and `none` means that there is no sandbox. */
export type SandboxState = "sandboxed" | "leaving" | "none";

/** `folders` are those that the script may have entered so far, relative to the workspace. */
type Scene = { situation: Situation; confinement: SandboxState; tool: string; folders: string[] };

const MAX_FOLDERS = 8;
const NO_SANDBOX = "pass --no-sandbox with --approval never";

export function decideCommand(tool: string, command: string, confinement: SandboxState, situation: Situation): Ruling {
  const { rules } = situation;
  const scene: Scene = { situation, confinement, tool, folders: ["."] };
  const names = confinement === "leaving" ? [tool, "unsandboxed"] : [tool];
  const denied = names.map((name) => ruleForTool(rules.deny, name)).find(Boolean);
  if (denied) return deniedBy(denied);
  if (confinement === "leaving" && situation.readOnly) return READ_ONLY;

  const { parts, unclear } = analyse(command);
  const rulings = parts.flatMap((part) => {
    const own = [...decideFiles(part, scene), decidePart(part, scene)];
    if (/^(cd|pushd)$/.test(programOf(part.words))) enter(part, scene);
    return own;
  });
  const asked = names.map((name) => ruleForTool(rules.ask, name)).find(Boolean);
  if (asked) rulings.push(askedBy(situation, asked));
  if (unclear) rulings.push(decideUnclear(`The command cannot be checked: ${unclear}.`, scene));
  return strictest(rulings, allow("It runs nothing."));
}

function decideUnclear(reason: string, { situation, confinement }: Scene): Ruling {
  if (situation.readOnly && confinement !== "sandboxed") return READ_ONLY;
  const mayBeDenied = situation.rules.deny.some(({ name }) => name === "bash");
  if (mayBeDenied || confinement === "leaving")
    return alwaysAsk(situation, reason, [], "write the command out plainly");
  return ask(situation, reason, []);
}

function decidePart(part: SimpleCommand, scene: Scene): Ruling {
  const { situation, confinement } = scene;
  const { rules } = situation;
  const restricts = (rule: Rule): boolean => applies(rule, scene) && covers(rule, part);
  const denied = rules.deny.find(restricts);
  if (denied) return deniedBy(denied);

  const risk = riskOf(part, (word) => locations(word, scene).some(({ real }) => situation.exists(real)));
  const harmless = !risk && onlyReads(part) && (confinement === "sandboxed" || staysInside(part, scene));
  if (situation.readOnly && (risk || (confinement !== "sandboxed" && !harmless))) return READ_ONLY;
  const suspected = rules.deny.find((rule) => applies(rule, scene) && mayCover(rule, part));
  if (suspected) return decideUnclear(`${quoted(part)} may turn out to be what ${suspected.text} forbids.`, scene);
  const asked = rules.ask.find(restricts);
  if (asked) return askedBy(situation, asked);

  const name = confinement === "leaving" ? "unsandboxed" : "bash";
  const allowed =
    blanketRule(scene) ?? rules.allow.find((rule) => rule.name === name && permits(rule, part, confinement));
  if (allowed) return allowedBy(allowed);
  if (harmless) return allow("It only reads.");

  const always = ruleFor(name, part, risk === undefined && confinement !== "leaving", confinement);
  const what = risk ? `${quoted(part)} ${risk}.` : undefined;
  if (confinement === "leaving") {
    const rule = always.length > 0 ? `add ${always.join("")} to permissions.allow, or ` : "";
    const reason = `${what ? `${what} It` : quoted(part)} would run outside the sandbox.`;
    return alwaysAsk(situation, reason, always, rule + NO_SANDBOX);
  }
  if (what) return ask(situation, what, always);
  if (confinement === "none") return ask(situation, "There is no sandbox to confine the command.", always);
  if (situation.approval === "always") return ask(situation, EVERY_CHANGE, always);
  return allow("It runs in the sandbox.");
}

/** Path rules and guarded files hold for the files that a command is seen to name. */
function decideFiles(part: SimpleCommand, scene: Scene): Ruling[] {
  const { situation, confinement } = scene;
  const reads = hasReadRules(situation) ? possibleReads(part).flatMap((arg) => locations(arg, scene)) : [];
  const writes = visibleWrites(part).flatMap((arg) => locations(arg, scene));
  const rulings = [
    ...reads.map((location) => restriction("read", location, situation)),
    ...writes.flatMap((location) => [restriction("edit", location, situation), guardSettings(location, situation)]),
  ];
  for (const output of part.outputs) rulings.push(decideOutput(output, scene));
  if (confinement !== "sandboxed" && situation.readOnly && writes.length > 0) rulings.push(READ_ONLY);
  return rulings.filter((ruling) => ruling !== undefined);
}

/** A redirection is an edit, which a rule that allows the program does not cover. */
function decideOutput(output: Arg, scene: Scene): Ruling | undefined {
  const { situation, confinement } = scene;
  if (confinement === "sandboxed" && situation.approval !== "always") return undefined;
  if (blanketRule(scene)) return undefined;
  const reason = `The command writes to ${oneLine(output.text, 80)}`;
  if (confinement === "leaving") return alwaysAsk(situation, `${reason} outside the sandbox.`, [], NO_SANDBOX);
  const targets = output.kind === "literal" ? locations(output, scene) : [];
  const edits = targets.map((location) => decideWrite(location, situation));
  if (edits.length > 0 && edits.every((edit) => edit.verdict === "allow" && edit.by === "rule")) return edits[0];
  const isInside = targets.length > 0 && targets.every(({ real }) => isWithin(real, situation.workspace));
  return ask(situation, `${reason}.`, isInside ? ["edit(**)"] : []);
}

/** An allow rule for `bash` never lets a command out of the sandbox. */
function blanketRule({ situation, confinement, tool }: Scene): Rule | undefined {
  if (confinement !== "leaving") return ruleForTool(situation.rules.allow, tool);
  return situation.rules.allow.find(({ name, pattern }) => name === "unsandboxed" && pattern === undefined);
}

function staysInside(part: SimpleCommand, scene: Scene): boolean {
  if (programOf(part.words) === "cd" && !/^[^-]/.test(part.words[1]?.text ?? "")) return false;
  return possibleReads(part).every(
    (arg) =>
      arg.kind !== "computed" &&
      !/^~[^/]/.test(arg.text) &&
      !(arg.kind === "glob" && /(^|\/)\.[^/]*[*?[]/.test(arg.text)) &&
      locations(arg, scene).every((location) => decideRead(location, scene.situation).verdict === "allow"),
  );
}

/** A `cd` may fail or be in a subshell, so a path is judged from every folder that the script may be in. */
function enter(part: SimpleCommand, scene: Scene): void {
  const target = part.words.slice(1).find(({ text }) => !text.startsWith("-")) ?? { text: "~", kind: "literal" };
  const entered = locations(target, scene).map(({ real }) => real);
  scene.folders = [...new Set([".", ...entered, ...scene.folders])].slice(0, MAX_FOLDERS);
}

function locations({ text }: Arg, { situation, folders }: Scene): Location[] {
  const path = text.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => situation.home).replace(/^\$\{?PWD\}?(?=\/)/, ".");
  return (path.startsWith("/") ? [path] : folders.map((folder) => `${folder}/${path}`)).map(situation.locate);
}

function applies({ name }: Rule, { confinement }: Scene): boolean {
  return name === "bash" || (name === "unsandboxed" && confinement === "leaving");
}

/** A rule that restricts also covers longer commands, and other spellings of the program. */
function covers({ pattern }: Rule, { words }: SimpleCommand): boolean {
  if (pattern === undefined || words.length === 0) return false;
  return [words, normalised(words)].some((spelling) =>
    matchesCommand(`${pattern.replace(/ \*$/, "")} *`, lineOf(spelling)),
  );
}

/** Whether the words that are known agree with the rule, up to one that is not. */
function mayCover({ pattern = "" }: Rule, part: SimpleCommand): boolean {
  const words = normalised(part.words);
  const unknown = words.findIndex(({ kind }) => kind === "computed");
  return unknown > 0 && pattern.startsWith(`${lineOf(words.slice(0, unknown))} `);
}

function permits({ pattern }: Rule, part: SimpleCommand, confinement: SandboxState): boolean {
  if (pattern === undefined || (confinement !== "sandboxed" && !setsOnlyPlainVariables(part))) return false;
  return matchesCommand(pattern, lineOf(part.words));
}

/** The rule to offer: for a `broad` one the program and its subcommand, and otherwise the very command. */
function ruleFor(name: string, part: SimpleCommand, broad: boolean, confinement: SandboxState): string[] {
  const [program, verb, script] = part.words;
  let pattern = exactly(lineOf(part.words));
  const runsScript = verb?.text === "run" && script?.kind === "literal" && !script.text.startsWith("-");
  if (broad && program && verb && (runsScript || isPlainVerb(program, verb))) {
    pattern = `${exactly(lineOf(part.words.slice(0, runsScript ? 3 : 2)))} *`;
  } else if (part.words.some(({ kind }) => kind === "computed") || part.stdin !== undefined) return [];
  const rule = parseRule(`${name}(${pattern})`);
  return "problem" in rule || !permits(rule, part, confinement) ? [] : [rule.text];
}

function isPlainVerb(program: Arg, verb: Arg): boolean {
  return /^[a-z][a-z-]*$/.test(verb.text) && verb.text !== "run" && !canBeRisky(programOf([program]), verb.text);
}

function lineOf(words: Arg[]): string {
  return words
    .map(({ text }) => text)
    .join(" ")
    .replace(/\s+/g, " ");
}

function quoted(part: SimpleCommand): string {
  const words = part.words.length > 0 ? part.words : [...part.inputs, ...part.outputs];
  return `\`${oneLine(lineOf(words) || part.assigns.join(" "), 80)}\``;
}
