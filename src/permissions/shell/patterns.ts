import { type Arg, textsOf } from "./wrappers.ts";

/**
 * A kind of command, written as its words: `git branch -D|--force !--list`. `|` separates alternatives. The first word
 * is the program, and further plain words are its first operands. Words with a dash are options that must be present,
 * words after `!` must be absent, and a word after `+` may stand anywhere.
 */
export type CommandPattern = string;

/** Indexes patterns by program, so that a command is compared only with its own program's. */
export function byProgram<Value>(entries: [CommandPattern, Value][]): Map<string, [string[], Value][]> {
  const index = new Map<string, [string[], Value][]>();
  for (const [pattern, value] of entries) {
    const [programs = "", ...terms] = pattern.split(" ");
    for (const program of programs.split("|")) index.set(program, [...(index.get(program) ?? []), [terms, value]]);
  }
  return index;
}

/**
 * With `loose`, a doubtful command matches, which is the safe side for risks: a word after an option may be skipped as
 * that option's value, and a `!` word that stands after `--` does not prevent a match.
 */
export function matchesPattern(terms: string[], args: Arg[], loose: boolean): boolean {
  const texts = textsOf(args);
  const options = texts.includes("--") ? texts.slice(0, texts.indexOf("--")) : texts;
  let from = 0;
  return terms.every((term) => {
    const choices = term.replace(/^[!+]/, "").split("|");
    if (term.startsWith("!")) return !choices.some((choice) => hasWord(loose ? options : texts, choice));
    if (/^[-+]/.test(term)) return choices.some((choice) => hasWord(texts, choice));
    for (let index = from; index < texts.length; index++) {
      const text = texts[index] ?? "";
      if (choices.includes(text)) {
        from = index + 1;
        return true;
      }
      if (!loose || !(/^[-+]/.test(text) || texts[index - 1]?.startsWith("-"))) return false;
    }
    return false;
  });
}

/** Finds `-r` in `-rf`, and `--recursive` in `--recursive=yes` or the `--rec` that programs accept for it. */
export function hasWord(texts: string[], word: string): boolean {
  if (!word.startsWith("-") || word === "--") return texts.includes(word);
  return texts.some((text) => {
    if (word.length === 2) return /^-[a-zA-Z0-9]+/.exec(text)?.[0].includes(word.charAt(1)) === true;
    const [name = ""] = text.split("=", 1);
    return name === word || (name.length > 2 && name.startsWith("--") && word.startsWith(name));
  });
}
