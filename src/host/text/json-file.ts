import { UsageError } from "../../parse/parse.ts";
import { readTextFile } from "./text-file.ts";

export type JsonFile = {
  value: unknown;
  /** `FILE:LINE` of the value at `path`, or of its nearest parent if it is missing. */
  locate(path: readonly (string | number)[]): Promise<string>;
};

/** Reads JSON that may have comments and trailing commas. Undefined if there is no file. A fault is a `UsageError`. */
export async function readJsonFile(path: string): Promise<JsonFile | undefined> {
  const file = readTextFile(path);
  if (!file) return undefined;
  if ("problem" in file) throw new UsageError(`${path}: ${file.problem}`);
  if (file.cut) throw new UsageError(`${path}: it is over 8 MB. Make it smaller`);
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
    throw new UsageError(`${place(error.offset)}: this is not valid JSON (${cause}). Correct that line`);
  }
}
