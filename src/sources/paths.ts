import { lstatSync, opendirSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { withSeparator } from "../host/paths.ts";
import { readText } from "../host/text/text-file.ts";
import { orUndefined } from "../parse/or-undefined.ts";

/** `folder` and those above it as far as `top`, or the file system's root. Nearest last. */
export function foldersDownTo(folder: string, top?: string): string[] {
  const parent = dirname(folder);
  return folder === top || parent === folder ? [folder] : [...foldersDownTo(parent, top), folder];
}

export function statOf(path: string): Stats | undefined {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false }));
}

/** Unlike `statOf`, it finds a broken link too, so that the user can be warned of it. */
export function isPresent(path: string): boolean {
  return orUndefined(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}

/** The file `name` in any of the usual letter cases. Looking each up is cheaper than listing a large folder. */
export function findFile(folder: string, name: string): string | undefined {
  const lower = name.toLowerCase();
  const spellings = new Set([name, name.toUpperCase(), lower, name.charAt(0) + lower.slice(1)]);
  const present = [...spellings].map((spelling) => withSeparator(folder) + spelling).filter(isPresent);
  return present.find((path) => statOf(path)?.isFile()) ?? present[0];
}

/** As `findFile`, but quicker for a folder that is seldom there. */
export function findFileIn(folder: string, name: string): string | undefined {
  return isPresent(folder) ? findFile(folder, name) : undefined;
}

/** The first `limit` bytes of a file as text. Empty if it is missing or unreadable. */
export function textOrEmpty(path: string, limit: number): string {
  return readText(path, limit) ?? "";
}

export type FolderEntry = { name: string; path: string; isFolder: boolean };

/** At most `limit` entries, in order of name, with links followed. It throws if the folder cannot be read. */
export function listFolder(folder: string, limit: number): { entries: FolderEntry[]; more: boolean } {
  const entries: FolderEntry[] = [];
  const handle = opendirSync(folder, { bufferSize: 128 });
  try {
    let entry = handle.readSync();
    for (; entry && entries.length < limit; entry = handle.readSync()) {
      const path = withSeparator(folder) + entry.name;
      const isFolder = entry.isSymbolicLink() ? statOf(path)?.isDirectory() === true : entry.isDirectory();
      entries.push({ name: entry.name, path, isFolder });
    }
    return { entries: entries.sort((a, b) => (a.name < b.name ? -1 : 1)), more: entry !== null };
  } finally {
    handle.closeSync();
  }
}
