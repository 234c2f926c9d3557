import * as z from "zod/mini";
import { childPath, foldersOf, type WorkspaceListing } from "./listing.ts";

/** What a snapshot holds that a git tree cannot. Each map is by path. */
export type TreeManifest = {
  umask: number;
  folders: Map<string, number>;
  /** The modes of those files that do not have the usual one for the `umask`. */
  modes: Map<string, number>;
  /** The stamp of each thing that is not held. */
  leftOut: Map<string, string>;
  /** The files that had just been moved here from somewhere that is not held. */
  movedIn: Set<string>;
};

const modes = z.array(z.tuple([z.string(), z.number()]));
const stored = z.object({
  version: z.literal(1),
  umask: z.number(),
  folders: modes,
  modes,
  leftOut: z.array(z.tuple([z.string(), z.string()])),
  movedIn: z.optional(z.array(z.string())),
});

export function usualMode(executable: boolean, umask: number): number {
  return (executable ? 0o777 : 0o666) & ~umask;
}

export function manifestText({ root, movedIn }: WorkspaceListing, umask: number): string {
  const manifest: z.infer<typeof stored> = { version: 1, umask, folders: [], modes: [], leftOut: [], movedIn };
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
  const { umask, folders, modes, leftOut, movedIn } = stored.parse(JSON.parse(text));
  return {
    umask,
    folders: new Map(folders),
    modes: new Map(modes),
    leftOut: new Map(leftOut),
    movedIn: new Set(movedIn),
  };
}
