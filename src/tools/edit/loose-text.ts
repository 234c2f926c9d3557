import { plainCharacter } from "../../text/look-alike.ts";

/** A word, a line break or one other character, with the blanks before it. `start` is where the blanks begin. */
export type Token = { start: number; space: string; body: string };

/** The last token has no body, and holds the text's trailing blanks. */
export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (const { 1: space = "", 2: body = "", index } of text.matchAll(/([\t\p{Zs}]*)(\r\n|\w+|.|$)/gsu)) {
    tokens.push({ start: index, space, body });
    if (!body) break;
  }
  return tokens;
}

export function isBreak(token: Token | undefined): boolean {
  return token?.body[0] === "\n" || token?.body[0] === "\r";
}

function plainForm(token: Token): string {
  if (token.body >= " " && token.body < "\x7f") return token.body;
  return isBreak(token) ? "\n" : plainCharacter(token.body);
}

/** Texts that differ only in blanks and look-alike characters have the same key. Each token's form ends in a space. */
export function looseKey(tokens: Token[]): string {
  return tokens.map((token) => (token.body ? `${plainForm(token)} ` : "")).join("");
}
