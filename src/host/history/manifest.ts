import * as z from "zod/mini";
import { childPath, foldersOf, type ListedFolder } from "./listing.ts";

/** What a snapshot holds that a git tree cannot. Each map is by path. */
export type TreeManifest = {
  umask: number;
  folders: Map<string, number>;
  /** The modes of those files that do not have the usual one for the `umask`. */
  modes: Map<string, number>;
  /** The stamp of each thing that is not held. */
  leftOut: Map<string, string>;
};

const modes = z.array(z.tuple([z.string(), z.number()]));
const stored = z.object({
  version: z.literal(1),
  umask: z.number(),
  folders: modes,
  modes,
  leftOut: z.array(z.tuple([z.string(), z.string()])),
});

export function usualMode(executable: boolean, umask: number): number {
  return (executable ? 0o777 : 0o666) & ~umask;
}

export function manifestText(root: ListedFolder, umask: number): string {
  const manifest: z.infer<typeof stored> = { version: 1, umask, folders: [], modes: [], leftOut: [] };
  for (const [path, { mode, files, leftOut }] of foldersOf(root)) {
    if (path) manifest.folders.push([path, mode]);
    for (const [name, stamp] of leftOut) manifest.leftOut.push([childPath(path, name), stamp]);
    for (const [name, { mode }] of files) {
      if (mode !== undefined && mode !== usualMode((mode & 0o100) !== 0, umask))
        manifest.modes.push([childPath(path, name), mode]);
    }
  }
  return JSON.stringify(manifest);
}

export function parseManifest(text: string): TreeManifest {
  const { umask, folders, modes, leftOut } = stored.parse(JSON.parse(text));
  return { umask, folders: new Map(folders), modes: new Map(modes), leftOut: new Map(leftOut) };
}
