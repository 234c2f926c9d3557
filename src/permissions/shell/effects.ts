import { analyse, type SimpleCommand } from "./analyse.ts";
import { byProgram, type CommandPattern, hasWord, matchesPattern } from "./patterns.ts";
import { type Arg, normalised, programOf, textsOf } from "./wrappers.ts";

/** Their arguments are text, never files. */
const PRINTERS = new Set(
  "echo true false : pwd sleep seq basename dirname whoami id uname nproc which type tr exit".split(" "),
);

const GIT_WRITES = "!--output|--ext-diff|--textconv|--filters|--open-files-in-pager|-O";

/** Commands that change nothing and start no other program. */
const READERS: CommandPattern[] = [
  "cat|head|tail|ls|cut|nl|tac|rev|paste|comm|cmp|diff|stat|df|realpath|readlink|od|column|fold|cd|grep|egrep|fgrep",
  "md5sum|sha1sum|sha256sum|shasum|cksum|jq",
  "wc|du !--files0-from",
  "test|[|printf !-v",
  "file !-C|--compile",
  "tree !-o|-R",
  "sort !-o|--output|--compress-program|--files0-from",
  "rg !--pre|--hostname-bin|-z|--search-zip",
  "find !-delete|-exec|-execdir|-ok|-okdir|-fprint|-fprint0|-fprintf|-fls",
  `git status|log|show|diff|blame|grep|shortlog|describe|rev-parse|rev-list|ls-files|ls-tree|cat-file|merge-base ${GIT_WRITES}`,
  `git stash|worktree list ${GIT_WRITES}`,
];

/** Commands that are read-only in exactly these forms. One more argument could make them write. */
const EXACT_READERS = [
  /^git (branch|tag|remote)( (-[arvl]+|--(all|list|show-current|verbose)))*$/,
  /^sed -n (\d+|\$)(,(\d+|\$))?p( [^-\s]\S*)*$/,
  /^date( -u)?( \+\S*)?$/,
  /^uniq( -[cdui]+)*$/,
  /^set( [-+][euxo]+| pipefail)+$/,
  /^command -v \S+$/,
  /^(node|npm|python3?|git|cargo|rustc) --version$/,
];

const PATTERNS = byProgram(READERS.map((pattern): [CommandPattern, true] => [pattern, true]));

/** Any other variable in capitals may change what a program loads or runs, as PATH and GIT_PAGER do. */
const PLAIN_VARIABLE = /^([a-z][a-z\d_]*|LANG|LC_\w+|TZ|CI|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_BACKTRACE|RUST_LOG)$/;

export function setsOnlyPlainVariables(part: SimpleCommand): boolean {
  return part.assigns.every((name) => PLAIN_VARIABLE.test(name) && !/^npm_|_proxy$|^path$/.test(name));
}

/** Whether the program is known to change nothing. Redirections are checked separately. */
export function onlyReads(part: SimpleCommand): boolean {
  if (!setsOnlyPlainVariables(part)) return false;
  const [name, ...all] = part.words;
  if (!name || part.transparent || PRINTERS.has(name.text)) return true;
  const args = name.text === "git" && all[0]?.text === "--no-pager" ? all.slice(1) : all;
  const isLiteral = args.every(({ kind }) => kind === "literal");
  const line = textsOf([name, ...args]).join(" ");
  if (isLiteral && EXACT_READERS.some((form) => form.test(line))) return true;
  // A word that is not yet known could be any option.
  const couldBeOption = args.some(({ text, kind }) => kind === "computed" || (kind === "glob" && /^[-*?[]/.test(text)));
  const patterns = PATTERNS.get(name.text) ?? [];
  return patterns.some(([terms]) => terms.length === 0 || (!couldBeOption && matchesPattern(terms, args, false)));
}

/** The words that may name a file that it reads, such as the value in `--file=x` or `-f/x`. */
export function possibleReads(part: SimpleCommand): Arg[] {
  const program = programOf(part.words);
  if (PRINTERS.has(program) || program === "printf") return part.inputs;
  const named = part.words.slice(1).map((arg) => ({ ...arg, text: arg.text.replace(/^(--[\w-]*=?|-\w*)/, "") }));
  return [...part.inputs, ...named.filter(({ text }) => text !== "")];
}

const WRITES_OPERANDS = new Set(["tee", "touch", "rm", "mv", "mkdir", "rmdir", "chmod", "truncate", "unlink"]);
const WRITES_LAST = new Set(["cp", "ln", "install", "rsync"]);

/** The files that its arguments show it will change. It may change others, which is what the sandbox is for. */
export function visibleWrites(part: SimpleCommand): Arg[] {
  const [name, ...args] = normalised(part.words);
  const program = name?.text ?? "";
  const operands = args.filter(({ text }) => !text.startsWith("-"));
  const texts = textsOf(args);
  const inPlace = (program === "sed" || program === "perl") && (hasWord(texts, "-i") || hasWord(texts, "--in-place"));
  if (inPlace) {
    const scripts = new Set(args.filter((_, index) => /^-[a-z]*e$/.test(texts[index - 1] ?? "")));
    return [...part.outputs, ...(scripts.size > 0 ? operands.filter((arg) => !scripts.has(arg)) : operands.slice(1))];
  }
  if (WRITES_OPERANDS.has(program)) return [...part.outputs, ...operands];
  return WRITES_LAST.has(program) ? [...part.outputs, ...operands.slice(-1)] : part.outputs;
}

const REPLACES_LAST = new Set(["mv", "cp", "ln", "install", "rsync"]);
const DESTROYS_OPERANDS = new Set(["rm", "unlink", "tee", "sed", "perl"]);

/** The files whose content its arguments show it will remove or replace, if they exist. */
export function visibleLosses(part: SimpleCommand, isFolder: (word: Arg) => boolean): Arg[] {
  const [name, ...args] = normalised(part.words);
  const program = name?.text ?? "";
  const texts = textsOf(args);
  const replaced = part.outputs.filter((output) => !part.appends?.includes(output));
  if (program === "tee" && (hasWord(texts, "-a") || hasWord(texts, "--append"))) return replaced;
  if (DESTROYS_OPERANDS.has(program)) return [...replaced, ...visibleWrites({ ...part, outputs: [] })];
  const sources = args.filter(({ text }) => !text.startsWith("-"));
  const target = sources.pop();
  const spares = program !== "rsync" && (hasWord(texts, "-n") || hasWord(texts, "--no-clobber"));
  if (!target || !REPLACES_LAST.has(program) || spares) return replaced;
  if (!isFolder(target)) return [...replaced, target];
  const inside = ({ text, kind }: Arg): Arg => ({ text: `${target.text}/${/([^/]*)\/*$/.exec(text)?.[1]}`, kind });
  return [...replaced, ...sources.map(inside)];
}

/** Whether a whole script is known to change nothing. */
export function changesNothing(command: string): boolean {
  const { parts, unclear } = analyse(command);
  return !unclear && parts.every((part) => onlyReads(part) && part.outputs.length === 0);
}

const GIT_STATE = byProgram(
  [
    "git add|mv|rm|commit|reset|stash|branch|tag|switch|merge|rebase|cherry-pick|revert|am|pull|remote|worktree",
    "git checkout !--",
    "git restore|apply -S|--staged|--cached|--index",
  ].map((pattern): [CommandPattern, true] => [pattern, true]),
);

/** Whether a part is known to change a repository's index, refs or stash. */
export function changesGitState(part: SimpleCommand): boolean {
  const [name, ...args] = normalised(part.words);
  const patterns = GIT_STATE.get(name?.text ?? "") ?? [];
  return !onlyReads(part) && patterns.some(([terms]) => matchesPattern(terms, args, false));
}
