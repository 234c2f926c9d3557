import { type Command, forEachChild, parse, type Redirection, type SyntaxNode, type WordPart } from "unbash";
import { grouped } from "../../text/strings.ts";
import { type Arg, innerCommands } from "./wrappers.ts";

/** One simple command of a script. */
export type SimpleCommand = {
  /** The program and its arguments, with quotes removed. Empty for a bare assignment or redirection. */
  words: Arg[];
  /** The names of the variables that it sets. */
  assigns: string[];
  /** Files that it is redirected from, and to. */
  inputs: Arg[];
  outputs: Arg[];
  /** Those of its `outputs` that it only adds to. */
  appends?: Arg[];
  /** The text of its here-document or here-string. Empty when it reads a named file, which is like running a script. */
  stdin?: string;
  /** It does nothing but run other parts, as `timeout` and `sh -c` do. */
  transparent?: boolean;
};

/** `unclear` says why the parts may not be all that the command runs. `startsJob` says that it has an `&`. */
type Analysis = { parts: SimpleCommand[]; unclear?: string; startsJob?: true };

type Walk = Analysis & { wordsLeft: number };

const MAX_LENGTH = 1_000_000;
const MAX_WORDS = 10_000;
/** Commands run by commands, as in `sudo env sh -c`. */
const MAX_WRAPPING = 12;

/** Finds every command that a script would run: in lists, pipes, loops, functions, substitutions and wrappers. */
export function analyse(command: string): Analysis {
  const walk: Walk = { parts: [], wordsLeft: MAX_WORDS };
  if (command.length > MAX_LENGTH) return { parts: [], unclear: `it is over ${grouped(MAX_LENGTH)} characters long` };
  try {
    visit(parse(command), walk, 0);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    walk.unclear = "it is nested too deeply";
  }
  const { wordsLeft: _, ...analysis } = walk;
  return analysis;
}

function visit(node: SyntaxNode, walk: Walk, depth: number): void {
  switch (node.type) {
    case "Script":
      if (node.errors?.[0]) walk.unclear ??= `it is not valid shell syntax (${node.errors[0].message})`;
      break;
    case "Statement":
      if (node.background) walk.startsJob = true;
      break;
    case "Command":
      add(partOf(node), walk, depth);
      break;
    case "Redirected":
      add({ words: [], assigns: [], ...redirections(node.redirects) }, walk, depth);
      break;
    case "For":
    case "Select":
      add({ words: [], assigns: [node.name.value], inputs: [], outputs: [] }, walk, depth);
      break;
    case "CommandExpansion":
    case "ProcessSubstitution":
    case "ArithmeticCommandExpansion":
      if (!node.script) walk.unclear ??= "it is nested too deeply";
      break;
    case "ParameterExpansion":
      if (node.operation?.type === "Transform" && node.operation.operand.value === "P") {
        walk.unclear ??= "it runs the text of a variable";
      }
      break;
  }
  if (isArithmetic(node)) add(ARITHMETIC, walk, depth);
  forEachChild(node, (child) => visit(child, walk, depth));
}

const ARITHMETIC: SimpleCommand = { words: [{ text: "((", kind: "literal" }], assigns: [], inputs: [], outputs: [] };

/** Bash arithmetic can run a command hidden in a variable, as in `a[$(cmd)]`, so it never counts as read-only. */
function isArithmetic(node: SyntaxNode): boolean {
  switch (node.type) {
    case "ArithmeticCommand":
    case "ArithmeticExpansion":
    case "ArithmeticFor":
    case "ArrayValue":
    case "FileDescriptorVariable":
      return true;
    case "Assignment":
      return node.index !== undefined;
    case "ParameterExpansion":
      return node.prefix === "!" || node.index !== undefined || node.operation?.type === "Slice";
    case "TestUnary":
    case "TestBinary":
      return /^-(v|eq|ne|[lg][te])$/.test(node.operator);
    default:
      return false;
  }
}

function add(part: SimpleCommand, walk: Walk, depth: number): void {
  walk.wordsLeft -= Math.max(1, part.words.length + part.inputs.length + part.outputs.length);
  if (walk.wordsLeft < 0 || depth > MAX_WRAPPING) {
    walk.unclear ??= depth > MAX_WRAPPING ? "it is nested too deeply" : `it has over ${grouped(MAX_WORDS)} words`;
    return;
  }
  const inner = innerCommands(part.words, part.stdin);
  walk.parts.push({ ...part, transparent: inner.transparent });
  walk.unclear ??= inner.unclear;
  for (const words of inner.commands ?? []) {
    add({ words, assigns: inner.assigns ?? [], inputs: [], outputs: [], stdin: part.stdin }, walk, depth + 1);
  }
  if (inner.script !== undefined) visit(parse(inner.script), walk, depth + 1);
}

function partOf(command: Command): SimpleCommand {
  const words = command.name ? [command.name, ...command.args] : [];
  const assignments = [...command.prefix, ...command.args].filter((node) => node.type === "Assignment");
  return {
    words: words.map((word) => (word.type === "Word" ? argOf(word) : { text: word.text, kind: "literal" })),
    assigns: assignments.map((assignment) => assignment.name),
    ...redirections(command.redirects),
  };
}

function redirections(
  redirects: readonly Redirection[],
): Pick<SimpleCommand, "inputs" | "outputs" | "appends" | "stdin"> {
  const found: Pick<SimpleCommand, "inputs" | "outputs" | "appends" | "stdin"> = { inputs: [], outputs: [] };
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc") found.stdin = redirect.body.text;
    else if (redirect.type === "HereString") found.stdin = redirect.target?.value;
    else if (redirect.target) {
      const target = argOf(redirect.target);
      const isDescriptor = redirect.operator.endsWith("&") && /^(\d+-?|-)$/.test(target.text);
      if (isDescriptor || /^\/dev\/(null|stdin|stdout|stderr)$/.test(target.text)) continue;
      if (redirect.operator === "<" && target.kind === "literal") found.stdin ??= "";
      (redirect.operator === "<" ? found.inputs : found.outputs).push(target);
      if (redirect.operator.endsWith(">>")) found.appends = [...(found.appends ?? []), target];
    }
  }
  return found;
}

function argOf(word: { value: string; parts?: readonly WordPart[] }): Arg {
  const kinds = (word.parts ?? []).map(kindOf);
  if (kinds.includes("computed")) return { text: word.value, kind: "computed" };
  return { text: word.value, kind: kinds.includes("glob") ? "glob" : "literal" };
}

function kindOf(part: WordPart): Arg["kind"] {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return "literal";
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.every((child) => child.type === "Literal") ? "literal" : "computed";
    case "Glob":
    case "ExtendedGlob":
      return "glob";
    case "BraceExpansion":
    case "SimpleExpansion":
    case "ParameterExpansion":
    case "CommandExpansion":
    case "ArithmeticExpansion":
    case "ProcessSubstitution":
      return "computed";
  }
}
