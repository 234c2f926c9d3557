import { chmodSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";

/** Every file and link under `root`, outside `.git`, as a path with forward slashes. No link is followed. */
export function filesUnder(root: string): string[] {
  const files: string[] = [];
  const folders = [""];
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      if (!entry.isDirectory()) files.push(folder + entry.name);
      else if (entry.name !== ".git") folders.push(`${folder}${entry.name}/`);
    }
  }
  return files;
}

/** Removes what is at `path` and makes its folders. Links on the way are removed, so no write can leave `root`. */
export function clearPath(root: string, path: string): string {
  let place = root;
  for (const part of path.split(/[\\/]/)) {
    if (!lstatSync(place, { throwIfNoEntry: false })?.isDirectory()) {
      rmSync(place, { force: true });
      mkdirSync(place);
    }
    place = join(place, part);
  }
  rmSync(place, { force: true, recursive: true });
  return place;
}

export function writeFiles(root: string, files: Readonly<Record<string, string>> = {}): void {
  for (const [path, text] of Object.entries(files))
    writeFileSync(clearPath(root, path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
}

/** Removes all that a folder holds, even read-only folders, which Go's module cache is made of. */
export async function emptyFolder(folder: string): Promise<void> {
  const folders = [folder];
  for (const each of folders) {
    chmodSync(each, 0o700);
    for (const entry of readdirSync(each, { withFileTypes: true }))
      if (entry.isDirectory()) folders.push(join(each, entry.name));
  }
  for (const name of readdirSync(folder)) await rm(join(folder, name), { recursive: true, force: true, maxRetries: 3 });
}
