import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import { type JsonFile, readJsonFile } from "../../host/text/json-file.ts";
import { orUndefined } from "../../parse/or-undefined.ts";

// Finds and reads theme and key binding files. frontends/tui/appearance.ts interprets them.

export type { JsonFile };

/** The paths of the user's own themes, by name in lower case. The project's win. */
export function themeFiles({ weftHome, workspace }: Places): Map<string, string> {
  const files = new Map<string, string>();
  for (const folder of [join(weftHome, "themes"), join(workspace, ".weft", "themes")])
    for (const name of orUndefined(() => readdirSync(folder).sort()) ?? [])
      if (/\.json$/i.test(name)) files.set(name.slice(0, -".json".length).toLowerCase(), join(folder, name));
  return files;
}

export async function readTheme(places: Places, name: string): Promise<JsonFile | undefined> {
  const path = themeFiles(places).get(name.toLowerCase());
  return path === undefined ? undefined : readJsonFile(path);
}

export function readKeyBindings({ weftHome }: Places): Promise<JsonFile | undefined> {
  return readJsonFile(join(weftHome, "keybindings.json"));
}
