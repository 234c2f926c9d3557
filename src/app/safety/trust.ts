import { dirname, join } from "node:path";
import * as z from "zod/mini";
import type { Places } from "../../host/places.ts";
import { writePrivateJson } from "../../host/text/private-file.ts";
import { readVersioned } from "../../host/text/versioned-file.ts";
import { UsageError } from "../../parse/parse.ts";

const VERSION = 1;

type Store = { folders: Record<string, boolean> };

function read({ weftHome }: Places): ReturnType<typeof readVersioned<Store>> {
  return readVersioned(join(weftHome, "trust.json"), VERSION, z.object({ folders: z.record(z.string(), z.boolean()) }));
}

/** The nearest enclosing folder in the store decides. If the store cannot be read, nothing is trusted. */
export function isTrusted(places: Places): boolean {
  const store = read(places);
  if (!store || "problem" in store) return false;
  for (let folder = places.workspace; ; folder = dirname(folder)) {
    const answer = store.value.folders[folder];
    if (answer !== undefined || dirname(folder) === folder) return answer === true;
  }
}

/** Remembers that the workspace, and every folder in it, is trusted. `false` withdraws that. */
export function trustFolder(places: Places, trusted = true): void {
  const store = read(places);
  if (store && "problem" in store) throw new UsageError(store.problem);
  const folders = { ...store?.value.folders, [places.workspace]: trusted };
  writePrivateJson(join(places.weftHome, "trust.json"), { version: VERSION, folders });
}
