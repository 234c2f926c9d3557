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

const LOOK_ALIKES: [RegExp, string][] = [
  [/^[\r\n]/, "\n"],
  [/[\u2018-\u201b\u2032]/, "'"],
  [/[\u201c-\u201f\u2033]/, '"'],
  [/[\u2010-\u2015\u2212]/, "-"],
  [/\u3002/, "."],
  [/\u3001/, ","],
];

/** Maps typographic and full-width punctuation to ASCII, which is what a model tends to type in its place. */
function plainForm({ body }: Token): string {
  if (body >= " " && body < "\x7f") return body;
  if (body >= "\uff01" && body <= "\uff5e") return body.normalize("NFKC");
  return LOOK_ALIKES.find(([pattern]) => pattern.test(body))?.[1] ?? body;
}

/** Texts that differ only in blanks and look-alike characters have the same key. Each token's form ends in a space. */
export function looseKey(tokens: Token[]): string {
  return tokens.map((token) => (token.body ? `${plainForm(token)} ` : "")).join("");
}
