import { type ParsedToken, parse } from "sugar-high/core";
import { lang, languages } from "sugar-high/lang";
import type { Colour, Theme } from "./theme.ts";

const MOST_CHARACTERS = 100_000;

/** Lines of code in colour. `language` is a fence's name or a file's extension; an unknown one stays plain. */
export function highlight(lines: readonly string[], language: string, theme: Theme): readonly string[] {
  const id = lang(language);
  const code = lines.join("\n");
  if (id === "diff") return lines.map((line) => theme.fg(DIFF_MARKS[line.charAt(0)] ?? "text", line));
  if (!id || id === "plaintext" || id === "markdown" || code.length > MOST_CHARACTERS) return lines;
  const parsed = parse(code, languages.find((known) => known.id === id)?.config).lines;
  return lines.map((line, index) => {
    const tokens = parsed[index]?.tokens.filter(({ type }) => type !== "break") ?? [];
    // If the tokens do not add up to the line, it is shown plain rather than altered.
    if (tokens.map(({ value }) => value).join("") !== line) return line;
    return tokens.map((token, at) => theme.fg(colourOf(token, tokens[at + 1]), token.value)).join("");
  });
}

const DIFF_MARKS: Record<string, Colour> = { "+": "toolDiffAdded", "-": "toolDiffRemoved", "@": "dim" };

function colourOf({ type, value }: ParsedToken, next: ParsedToken | undefined): Colour {
  switch (type) {
    case "keyword":
      return "syntaxKeyword";
    case "string":
      return "syntaxString";
    case "comment":
      return "syntaxComment";
    case "sign":
      return "syntaxPunctuation";
    case "class":
      return /^\d/.test(value) ? "syntaxNumber" : "syntaxType";
    case "entity":
      return "syntaxFunction";
    case "identifier":
    case "property":
      return next?.value.startsWith("(") ? "syntaxFunction" : "text";
    default:
      return "text";
  }
}
