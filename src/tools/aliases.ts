/**
 * Accepts arguments under the names that other agents' tools use. One that contradicts ours keeps its own name, and is
 * then refused as unknown.
 */
export function withAliases(input: Record<string, unknown>, names: Record<string, string>): Record<string, unknown> {
  const result = { ...input };
  for (const [other, ours] of Object.entries(names)) {
    if (!(other in result)) continue;
    result[ours] ??= result[other];
    if (result[ours] === result[other]) delete result[other];
  }
  return result;
}

export const PATH_ALIASES = { file_path: "path", filePath: "path", file: "path", filename: "path" };
