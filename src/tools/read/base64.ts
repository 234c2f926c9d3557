import { counted } from "../../text/strings.ts";

/** A data URL's content, perhaps wrapped over lines, or a whole quoted string of base64. */
const EMBEDDED =
  /(?<=;base64,)\s?[\w+/=%]{60}[\w+/=%]*(?:(?:\r?\n[ \t]*|&#10;| )[\w+/=]{40}[\w+/=]*)*|(?<=["'>])[A-Za-z0-9+/]{1000}[A-Za-z0-9+/]*=*(?=["'<\\])/g;
const LEAST_LENGTH = 400;

/** The text with a note for each long run of base64, which costs a token for every character or two. Lines keep their numbers. */
export function withoutBase64(text: string): string {
  return text.replace(EMBEDDED, (data) => {
    // Hexadecimal and sequences of genes have only one case, or no digits.
    if (data.length < LEAST_LENGTH || ![/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(data))) return data;
    return `[${counted(data.length, "character")} of base64 left out]${data.replace(/[^\r\n]+/g, "")}`;
  });
}
