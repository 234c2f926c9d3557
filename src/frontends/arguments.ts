import { UsageError } from "../parse/parse.ts";
import { alternatives, suggestion } from "../text/suggest.ts";
import { FLAG_NAMES, type FlagName, flagNamed, SUBCOMMANDS, type Subcommand } from "./flags.ts";

/** `flags` holds each value that a flag was given. A switch has none. */
export type Arguments = { command: Subcommand | "run"; words: string[]; flags: Map<FlagName, string[]> };

function isSubcommand(word: string): word is Subcommand {
  return Object.hasOwn(SUBCOMMANDS, word);
}

export function parseArguments(argv: readonly string[]): Arguments {
  const args: Arguments = { command: "run", words: [], flags: new Map() };
  const rest = [...argv];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === "--") args.words.push(...rest.splice(0));
    // A prompt may start with a dash, as a list does, but a flag's name has no space in it.
    else if (/^--?[A-Za-z][\w-]*(=|$)/.test(word)) addFlag(args, word, rest);
    else if (isSubcommand(word) && args.command === "run" && args.words.length === 0 && !args.flags.has("print"))
      args.command = word;
    else args.words.push(word);
  }
  for (const name of args.flags.keys()) {
    const { only } = flagNamed(name);
    if (only && !only.includes(args.command)) {
      const places = only.map((command) => (command === "run" ? "a task" : `weft ${command}`));
      throw new UsageError(`--${name} goes with ${alternatives(places)}. See weft --help`);
    }
  }
  return args;
}

function addFlag({ flags }: Arguments, word: string, rest: string[]): void {
  const [typed = ""] = word.split("=", 1);
  const attached = word.length > typed.length ? word.slice(typed.length + 1) : undefined;
  const name = FLAG_NAMES.find((known) => typed === `--${known}` || typed === flagNamed(known).short);
  if (!name) {
    const known = FLAG_NAMES.map((flag) => `--${flag}`);
    const wider = known.find((flag) => typed.startsWith(`${flag}-`));
    throw new UsageError(
      `There is no flag ${typed}.${suggestion(typed, known) || (wider ? ` Did you mean ${wider}?` : " See weft --help")}`,
    );
  }
  const { value: shape } = flagNamed(name);
  if (!shape && attached !== undefined) throw new UsageError(`${typed} takes no value`);
  const value = shape && (attached ?? (/^--[a-z][\w-]*$/.test(rest[0] ?? "") ? undefined : rest.shift()));
  if (shape && value === undefined) throw new UsageError(`${typed} needs a value: ${typed} ${shape}`);
  flags.set(name, [...(flags.get(name) ?? []), ...(value === undefined ? [] : [value])]);
}

export function textFlag({ flags }: Arguments, name: FlagName): string | undefined {
  return flags.get(name)?.at(-1);
}

export function choiceFlag<T extends string>(args: Arguments, name: FlagName, choices: readonly T[]): T | undefined {
  const text = textFlag(args, name);
  const choice = choices.find((known) => known === text?.toLowerCase());
  if (text === undefined || choice) return choice;
  throw new UsageError(`--${name} must be ${alternatives(choices)}, not "${text}".${suggestion(text, choices)}`);
}

/** A number above zero. A whole one may be written as people do: `200000`, `200,000`, `200k`, `1m`. */
export function numberFlag(args: Arguments, name: FlagName, kind: "whole" | "dollars" = "whole"): number | undefined {
  const text = textFlag(args, name);
  if (text === undefined) return undefined;
  const [, digits = "", unit = ""] =
    (kind === "whole" ? /^(\d{1,3}(?:[,_]\d{3})+|[\d.]+)([km]?)$/i : /^\$?([\d.]+)$/).exec(text) ?? [];
  const value = Number(digits.replace(/[,_]/g, "") + ({ k: "e3", m: "e6" }[unit.toLowerCase()] ?? ""));
  if (value > 0 && (kind === "dollars" || Number.isSafeInteger(value))) return value;
  throw new UsageError(
    `--${name} must be ${kind === "whole" ? "a whole number above 0" : "a sum such as 2.50"}, not "${text}"`,
  );
}
