import { closeSync, fstatSync, openSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Warn } from "../../log/tree.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { fileTape } from "./file-tape.ts";
import { makePrivateFolder } from "./folders.ts";
import { type ByteSource, chunksOf, descriptorSource, withSource } from "./lines.ts";
import { lock } from "./lock.ts";

// An open descriptor outlives its file's name. After `rm`, `sed -i` or a sync tool's rename, writes to it would succeed
// and be lost when it closes. So the name is checked before each write.

export type HeldFile = {
  fd(): number;
  /** Makes sure that the next write goes to the file at `path`. True if another program has been at it. */
  reclaim(path: string): boolean;
  /** Takes note that weft itself has appended this many bytes. */
  wrote(bytes: number): void;
};

/** Holds a session file that is open as `opened`, and whose header ends at `start`. */
export function holdFile(opened: number, start: number, warn: Warn): HeldFile {
  let fd = opened;
  const header = descriptorSource(fd).read(0, start);
  let left = fstatSync(fd, { bigint: true });

  const newestId = (source: ByteSource): string | undefined =>
    fileTape(source, start, () => {})
      .backward(Infinity)
      [Symbol.iterator]()
      .next().value?.id;

  /** An edited copy, as an editor saves one, still starts with this header and ends with the newest entry. */
  const isEditedCopy = (source: ByteSource): boolean =>
    source.read(0, start).equals(header) && newestId(source) === newestId(descriptorSource(fd));

  function switchTo(next: number): void {
    closeSync(fd);
    fd = next;
  }

  function restore(path: string, aside: string | undefined): void {
    const partial = `${path}.part`;
    makePrivateFolder(dirname(path));
    // The lock may have gone with the folder.
    lock(path);
    const copy = openSync(partial, "ax+", 0o600);
    try {
      const source = descriptorSource(fd);
      for (const chunk of chunksOf(source, 0, source.size())) writeFileSync(copy, chunk);
      if (aside) renameSync(path, aside);
      renameSync(partial, path);
    } catch (error) {
      closeSync(copy);
      rmSync(partial, { force: true });
      throw error;
    }
    switchTo(copy);
  }

  return {
    fd: () => fd,
    wrote(bytes: number): void {
      left.size += BigInt(bytes);
    },
    reclaim(path: string): boolean {
      const found = statSync(path, { bigint: true, throwIfNoEntry: false });
      const name = `The session's file ${path}`;
      if (found?.ino === left.ino && found.dev === left.dev) {
        if (found.size === left.size) return false;
        if (found.size === 0n) writeFileSync(fd, header);
        if (found.size < left.size)
          warn(`${name} was shortened by another program. This run goes on whole, but a later one lacks what was cut.`);
      } else if (!found) {
        restore(path, undefined);
        warn(`${name} was removed or moved while in use. It has been written again, whole.`);
      } else if (orUndefined(() => withSource(path, isEditedCopy))) {
        switchTo(openSync(path, "a+"));
        warn(`${name} was edited by another program. Saving goes on in it, and the edits apply once it is resumed.`);
      } else {
        const aside = `${path}.replaced-${Date.now()}`;
        restore(path, aside);
        warn(`${name} was replaced while in use. It has been written again, whole. The other file is now ${aside}.`);
      }
      left = fstatSync(fd, { bigint: true });
      return true;
    },
  };
}
