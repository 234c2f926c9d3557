import { readTextFile } from "./text-file.ts";

export type JsonFile =
  | {
      value: unknown;
      /** `FILE:LINE` of the value at `path`, or of its nearest parent if it is missing. */
      locate(path: readonly (string | number)[]): Promise<string>;
    }
  /** A whole sentence that starts with the file and line. */
  | { problem: string };

/** Reads JSON as people write it, with comments and trailing commas. Undefined if there is no file; empty is `{}`. */
export async function readJsonFile(path: string): Promise<JsonFile | undefined> {
  const file = readTextFile(path);
  if (!file) return undefined;
  if ("problem" in file) return { problem: `${path}: ${file.problem}` };
  if (file.cut) return { problem: `${path}: it is over 8 MB. Make it smaller` };
  const { text } = file;
  const place = (offset: number): string => `${path}:${text.slice(0, offset).split("\n").length}`;

  async function locate(keys: readonly (string | number)[]): Promise<string> {
    const { parseTree, findNodeAtLocation } = await import("jsonc-parser");
    const tree = parseTree(text);
    for (let depth = keys.length; tree && depth > 0; depth--) {
      const node = findNodeAtLocation(tree, keys.slice(0, depth));
      if (node) return place(node.offset);
    }
    return path;
  }

  try {
    return { value: JSON.parse(text), locate };
  } catch {
    const { parse, printParseErrorCode } = await import("jsonc-parser");
    const errors: Parameters<typeof parse>[1] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [error] = errors;
    if (!error) return { value: value ?? {}, locate };
    const cause = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    return { problem: `${place(error.offset)}: this is not valid JSON (${cause}). Correct that line` };
  }
}
