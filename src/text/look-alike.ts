const LOOK_ALIKES: [RegExp, string][] = [
  [/[\u2018-\u201b\u2032\u02bc]/, "'"],
  [/[\u201c-\u201f\u2033]/, '"'],
  [/[\u2010-\u2015\u2212]/, "-"],
  [/\u3002/, "."],
  [/\u3001/, ","],
  [/\p{Zs}/u, " "],
];

/** Maps typographic and full-width punctuation to ASCII, which is what a model tends to type in its place. */
export function plainCharacter(character: string): string {
  if (character >= "\uff01" && character <= "\uff5e") return character.normalize("NFKC");
  return LOOK_ALIKES.find(([pattern]) => pattern.test(character))?.[1] ?? character;
}

/** The same for names that look the same: in composed or decomposed accents, punctuation, or marks that do not show. */
export function plainName(name: string): string {
  if (!/[^ -~]/.test(name)) return name;
  return name
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFC")
    .replace(/[^ -~]/gu, plainCharacter);
}
