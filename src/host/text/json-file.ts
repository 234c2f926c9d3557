import type { Node } from "jsonc-parser";
import { fieldAt } from "../../parse/fields.ts";
import { UsageError } from "../../parse/parse.ts";
import { readWholeText } from "./text-file.ts";

type Keys = readonly (string | number)[];

export type JsonFile = {
  value: unknown;
  /** `FILE:LINE` of the value at `path`, or of its nearest parent if it is missing. */
  locate(path: Keys): Promise<string>;
};

/** A file of settings, in which a key may stand twice. `value` then has only the last copy. */
export type SettingsFile = JsonFile & {
  /** Set if it is not valid JSON. `value` then holds what could be made out. */
  problem?: string;
  /** A warning for each key that is given again, in any letter case. */
  repeats: string[];
  /** The items of every copy of a list, each with its `FILE:LINE`. A lone value counts as a list of one. */
  itemsAt(path: readonly string[]): Promise<{ value: unknown; locate(): Promise<string> }[]>;
};

/** Reads JSON that may have comments and trailing commas. Undefined if there is no file. A fault is a `UsageError`. */
export async function readJsonFile(path: string): Promise<JsonFile | undefined> {
  const text = readWholeText(path);
  if (text === undefined) return undefined;
  const { problem, ...file } = await parseJson(path, text);
  if (problem) throw new UsageError(problem);
  return file;
}

/** Unlike `readJsonFile` it never rejects, since the guards in a broken file should still hold. */
export async function readSettingsFile(path: string): Promise<SettingsFile | undefined> {
  let text: string | undefined;
  try {
    text = readWholeText(path);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { value: {}, problem: error.message, repeats: [], locate: async () => path, itemsAt: async () => [] };
  }
  if (text === undefined) return undefined;
  const file = await parseJson(path, text);
  // Counting spares most starts the loading of the full parser.
  const written = text.match(/"(?:[^"\\\n]|\\.)*"\s*:?/g)?.filter((token) => token.endsWith(":")).length ?? 0;
  if (!file.problem && written === countKeys(file.value))
    return { ...file, repeats: [], itemsAt: async (keys) => onlyItems(file, keys) };

  const { parseTree, getNodeValue } = await import("jsonc-parser");
  const tree = parseTree(text);
  const place = (node: Node): string => placeOf(path, text, node.offset);
  const repeats = repeatedKeys(tree, []).map(
    ({ node, keys }) =>
      `${place(node)}: ${keys.join(".")} is given twice. Merge the two: the first is not used${keys[0]?.toLowerCase() === "permissions" ? ", but for its deny and ask rules" : ""}`,
  );
  const itemsAt: SettingsFile["itemsAt"] = async (keys) =>
    keys
      .reduce((nodes, key) => nodes.flatMap((node) => valuesNamed(node, key)), tree ? [tree] : [])
      .flatMap((node) => (node.type === "array" ? (node.children ?? []) : node))
      .map((node) => ({ value: getNodeValue(node), locate: async () => place(node) }));
  return { ...file, repeats, itemsAt };
}

function placeOf(path: string, text: string, offset: number): string {
  return `${path}:${text.slice(0, offset).split("\n").length}`;
}

async function parseJson(path: string, text: string): Promise<JsonFile & { problem?: string }> {
  async function locate(keys: Keys): Promise<string> {
    const { parseTree } = await import("jsonc-parser");
    let node = parseTree(text);
    let found: Node | undefined;
    for (const key of keys) {
      node = node && (typeof key === "number" ? node.children?.[key] : valuesNamed(node, key).at(-1));
      found = node ?? found;
    }
    return found ? placeOf(path, text, found.offset) : path;
  }

  try {
    return { value: JSON.parse(text), locate };
  } catch {
    const { parse, printParseErrorCode } = await import("jsonc-parser");
    const errors: Parameters<typeof parse>[1] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
    const [error] = errors;
    if (!error) return { value, locate };
    const cause = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const problem = `${placeOf(path, text, error.offset)}: this is not valid JSON (${cause}). Correct that line`;
    return { value, locate, problem };
  }
}

function membersOf(node: Node | undefined): { name: string; value: Node | undefined; node: Node }[] {
  const members = node?.type === "object" ? (node.children ?? []) : [];
  return members.map((member) => ({
    name: String(member.children?.[0]?.value),
    value: member.children?.[1],
    node: member,
  }));
}

function valuesNamed(node: Node, key: string): Node[] {
  return membersOf(node).flatMap(({ name, value }) => (name.toLowerCase() === key.toLowerCase() && value) || []);
}

/** Variables differ by letter case, so those of `env` are not looked at. */
function repeatedKeys(node: Node | undefined, parents: string[]): { node: Node; keys: string[] }[] {
  const seen = new Set<string>();
  return membersOf(node).flatMap(({ name, value, node: member }) => {
    const keys = [...parents, name];
    const own = seen.has(name.toLowerCase()) ? [{ node: member, keys }] : [];
    seen.add(name.toLowerCase());
    return name === "env" ? own : [...own, ...repeatedKeys(value, keys)];
  });
}

/** Keys that differ only in letter case count once. */
function countKeys(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const own = Array.isArray(value) ? 0 : new Set(Object.keys(value).map((key) => key.toLowerCase())).size;
  return Object.values(value).reduce<number>((sum, child) => sum + countKeys(child), own);
}

function onlyItems({ value, locate }: JsonFile, keys: readonly string[]): Awaited<ReturnType<SettingsFile["itemsAt"]>> {
  const list = fieldAt(value, ...keys);
  return (list === undefined ? [] : [list].flat()).map((item, index) => ({
    value: item,
    locate: () => locate([...keys, index]),
  }));
}
