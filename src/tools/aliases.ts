/** Accepts arguments under the names that other agents' tools use. An argument under our own name wins. */
export function withAliases(input: Record<string, unknown>, names: Record<string, string>): Record<string, unknown> {
  const result = { ...input };
  for (const [other, ours] of Object.entries(names)) {
    if (other in result && !(ours in result)) result[ours] = result[other];
  }
  return result;
}

export const PATH_ALIASES = { file_path: "path", filePath: "path", file: "path", filename: "path" };
