import { lstatSync, readdirSync, statSync } from "node:fs";
import { realPath, withSeparator } from "../../host/paths.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import type { ToolHost } from "../host.ts";

/** Only a walk can find a file's other names. Past this many entries they count as being elsewhere. */
const ENTRIES_LIMIT = 100_000;

/**
 * The other hard links to a file, if all lie in the workspace: they are to change with it. Otherwise none, since a
 * change must not reach outside, as into a package store that other projects share.
 */
export function namesSharingChange(path: string, { places, ignores }: ToolHost): string[] {
  const file = orUndefined(() => statSync(path, { bigint: true }));
  if (!file?.isFile() || file.nlink < 2) return [];
  const names: string[] = [];
  const folders = [places.workspace];
  let entries = 0;
  for (const folder of folders) {
    for (const entry of orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const name = withSeparator(folder) + entry.name;
      if (++entries > ENTRIES_LIMIT) return [];
      if (entry.isDirectory() && entry.name !== ".git") folders.push(name);
      const stats = entry.isFile() ? orUndefined(() => lstatSync(name, { bigint: true })) : undefined;
      if (stats?.ino !== file.ino || stats.dev !== file.dev || ignores(name)) continue;
      if (names.push(name) === Number(file.nlink)) return names.filter((each) => each !== realPath(path));
    }
  }
  return [];
}
