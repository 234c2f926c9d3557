import { shellQuoted } from "../../host/process/shell.ts";
import { UsageError } from "../../parse/parse.ts";
import { counted } from "../../text/strings.ts";
import { withCodeMasked } from "../markdown.ts";
import type { Template } from "./commands.ts";

export type Expansion = {
  workspace: string;
  sessionId: string;
  rootSessionId: string;
  parentSessionId?: string;
  /** Gives a command's output. Without it, a template's shell commands stay as they are written. */
  runShell?(command: string): Promise<string>;
  warn?(message: string): void;
};

/** What a placeholder stands for: as text, and as the words of a shell command. */
type Value = { text: string; words: string[]; isArgument: boolean };

/** Undefined for what only looks like a placeholder. */
type Lookup = (placeholder: string) => Value | undefined;

/** Only a single digit is a placeholder, so that prices such as `$100` and `$0.50` are left alone. */
const PLACEHOLDER = /\$(?:ARGUMENTS\[\d+\]|[A-Za-z_]\w*|@|\d(?!\d|[.,]\d)|\{[^{}\n]{1,200}\})/g;
const TEXT_PIECE = new RegExp(`\\\\\\$|${PLACEHOLDER.source}`, "g");
/** Its `$2` is a column. */
const AWK_PROGRAM = /(?<=\b[gmn]?awk\s(?:[^'\n|]|'[^'\s]{1,3}'){0,80})'[^']{4,2000}'/g;
const INLINE_SHELL = /(?<=^|\s)!`([^`\n]+)`|^```!\n([^`]+)\n```$/gm;
const SHELL_PIECE = new RegExp(`${PLACEHOLDER.source}|\\\\.|["']`, "gs");
const PLAIN_WORD = /^[\p{L}\p{N}_./:,+@-]*$/u;
/** Shell constructs in which quotes nest, are ignored or are parsed twice, so that quoting a value is not safe. */
const UNQUOTABLE = /\$[('[]|\$\{[^}]*[^\w}]|\(\(|\[\[|<<|(^|\s)#|\b(eval|ssh|let|xargs|declare)\b|\s-[a-z]*[ce]\s/;

/**
 * The prompt that a command stands for. It makes one pass, so nothing in the arguments or in a shell command's output
 * is taken for a placeholder or run.
 */
export async function expandCommand(command: Template, args: string, expansion: Expansion): Promise<string> {
  const { template, dialect, source } = command;
  const typed = args.trim();
  const find = lookupFor(command, typed, expansion);
  let argumentsUsed = false;

  function lookup(placeholder: string): Value | undefined {
    const value = find(placeholder);
    argumentsUsed ||= value?.isArgument === true;
    return value;
  }

  const withoutCode = withCodeMasked(template);
  const withoutAwk = template.replace(AWK_PROGRAM, (program) => " ".repeat(program.length));

  /** A stretch of the template as text. In code, a `$N` for which no argument was given is the code's own. */
  function filled(from: number, to?: number): string {
    return template.slice(from, to).replace(TEXT_PIECE, (found, offset: number) => {
      if (found === "\\$") return "$";
      const isHidden = (masked: string): boolean => /^\$\{?\d+\}?$/.test(found) && masked[from + offset] !== "$";
      const stays = isHidden(withoutAwk) || (isHidden(withoutCode) && find(found)?.words.length === 0);
      return (stays ? undefined : lookup(found)?.text) ?? found;
    });
  }

  const inline = dialect === "claude" ? [...template.matchAll(INLINE_SHELL)] : [];
  const { runShell } = expansion;
  if (inline.length > 0 && !runShell) {
    expansion.warn?.(`${source}: ${counted(inline.length, "shell command")} not run, as this folder is not trusted`);
  }
  // All scripts are built before any runs, so that an unsafe argument stops the template before it has any effect.
  const steps = inline.map((match) => ({
    match,
    script: runShell && shellScript(match[1] ?? match[2] ?? "", lookup, source),
  }));
  let prompt = "";
  let done = 0;
  for (const { match, script } of steps) {
    prompt += filled(done, match.index);
    prompt += script && runShell ? (await runShell(script)).trimEnd() : match[0];
    done = match.index + match[0].length;
  }
  prompt += filled(done);
  if (argumentsUsed || !typed) return prompt;
  return `${prompt}\n\n${dialect === "claude" ? "ARGUMENTS:" : "Arguments:"} ${typed}`;
}

/** Each shell command of a text, with the words before it on its line. */
export function shellLinesOf(text: string): string {
  let end = 0;
  const pieces = [...text.matchAll(INLINE_SHELL)].map(({ 0: command, index }) => {
    const before = text.slice(end, index);
    end = index + command.length;
    return before.slice(before.lastIndexOf("\n") + 1) + command;
  });
  return pieces.join("\n");
}

function lookupFor(command: Template, typed: string, expansion: Expansion): Lookup {
  const { dialect, template, argumentNames } = command;
  const words = splitWords(typed);
  // Claude Code once counted from $1 and now counts from $0. A template shows which it was written for.
  const placeholders: string[] =
    template
      .replace(AWK_PROGRAM, "")
      .replace(/'\{[^'\n]*'/g, "")
      .match(TEXT_PIECE) ?? [];
  const first = dialect === "claude" && placeholders.includes("$0") ? 0 : 1;
  const variables = new Map([
    ["WORKSPACE", expansion.workspace],
    ["SESSION_ID", expansion.sessionId],
    ["ROOT_SESSION_ID", expansion.rootSessionId],
    ["PARENT_SESSION_ID", expansion.parentSessionId ?? ""],
    ["CLAUDE_PROJECT_DIR", expansion.workspace],
    ["CLAUDE_SESSION_ID", expansion.sessionId],
    ["CLAUDE_SKILL_DIR", command.folder],
    ...Object.entries(command.plugin?.variables ?? {}),
  ]);
  const argument = (some: string[], text = some.join(" ")): Value => ({ text, words: some, isArgument: true });
  const at = (index: number): Value => argument(words.slice(index, index + 1));

  return (placeholder) => {
    const name = placeholder.replace(/^\$\{(.*)\}$|^\$/, "$1");
    const variable = variables.get(name);
    if (variable !== undefined) return { text: variable, words: [variable], isArgument: false };
    if (name === "ARGUMENTS") return argument(words, typed);
    if (dialect === "ai4j") return undefined;
    if (name.startsWith("ARGUMENTS[")) return at(Number.parseInt(name.slice("ARGUMENTS[".length), 10));
    if (argumentNames.includes(name)) return at(argumentNames.indexOf(name));
    if (/^\d+$/.test(name)) return Number(name) < first ? undefined : at(Number(name) - first);
    if (dialect === "claude") return undefined;
    if (name === "@") return argument(words, typed);
    const [, position, fallback] = /^([1-9]\d*|@|ARGUMENTS):-(.*)$/.exec(name) ?? [];
    if (position) return argument([(/\d/.test(position) ? words[Number(position) - 1] : typed) || fallback || ""]);
    const [, from, length] = /^@:(\d+)(?::(\d+))?$/.exec(name) ?? [];
    if (!from) return undefined;
    return argument(words.slice(Math.max(0, Number(from) - 1)).slice(0, length ? Number(length) : undefined));
  };
}

/** Splits at spaces outside quotes. A quote opens only at a word's start or after `=`, so that `don't` is a word. */
export function splitWords(typed: string): string[] {
  const words = typed.matchAll(/([\w-]{1,100}=)?(?:"([^"]*)"|'([^']*)'|“([^“”]*)”)(?=\s|$)|\S+/g);
  return [...words].map(([whole, key = "", double, single, curly]) => {
    const quoted = double ?? single ?? curly;
    return quoted === undefined ? whole : key + quoted;
  });
}

/** Fills a shell command's placeholders so that each value stays data, whichever quotes stand around it. */
function shellScript(written: string, lookup: Lookup, source: string): string {
  const canQuote = process.platform !== "win32" && !UNQUOTABLE.test(written);
  let quote = "";
  return written.replace(SHELL_PIECE, (piece) => {
    if (piece === '"' || piece === "'") quote = quote === piece ? "" : quote || piece;
    // A backslash escapes nothing between single quotes.
    else if (piece === "\\'" && quote === "'") quote = "";
    // Between single quotes, `$1` belongs to a program such as awk or sed.
    const value = piece.startsWith("$") && !(quote === "'" && /^\$\d/.test(piece)) ? lookup(piece) : undefined;
    if (!value) return piece;
    if (value.words.every((word) => PLAIN_WORD.test(word))) return value.words.join(" ");
    if (!canQuote) {
      throw new UsageError(
        `${source}: ${piece} cannot be quoted safely in \`${written}\`. Use letters, digits and _./:,+@- only`,
      );
    }
    return quote ? quote + shellQuoted(value.text) + quote : value.words.map(shellQuoted).join(" ");
  });
}
