import { createHash } from "node:crypto";
import { hashOf } from "../../host/files.ts";
import type { DiskState } from "../../host/history/disk.ts";
import { readObjects } from "../../host/history/store.ts";
import type { Places } from "../../host/places.ts";
import type { PathChange, PathState } from "../../log/facts.ts";
import type { Blobs } from "../../log/store.ts";

/** The bytes behind the states of some changes, wherever they are kept. */
export type Contents = {
  /** Undefined if the state has no bytes, or they are gone. */
  bytesOf(state: PathState): Uint8Array | undefined;
  /** Gives bytes that are not stored an id. */
  stateOf(found: DiskState): PathState;
  /** Stores the bytes of a state that `stateOf` made. */
  save(state: PathState): Promise<void>;
  sameBytes(one: PathState, other: PathState): boolean;
  /** A mode that is not known equals any. */
  same(one: PathState, other: PathState): boolean;
};

const GIT_ID = /^[0-9a-f]{40}$/;

export async function loadContents(places: Places, blobs: Blobs, changes: readonly PathChange[]): Promise<Contents> {
  const ids = [
    ...new Set(changes.flatMap(({ before, after }) => [before?.content ?? [], after?.content ?? []].flat())),
  ];
  const gitIds = ids.filter((id) => GIT_ID.test(id));
  const known = new Map<string, Uint8Array | undefined>(await readObjects(places, gitIds));
  for (const id of ids) if (!GIT_ID.test(id)) known.set(id, await blobs.get(id));
  const unsaved = new Set<string>();
  const bytesOf = (state: PathState): Uint8Array | undefined => known.get(state?.content ?? "");

  function sameBytes(one: PathState, other: PathState): boolean {
    if (!one || !other || one.kind !== other.kind) return one === other;
    if (one.kind === "folder" || (one.content !== undefined && one.content === other.content)) return true;
    const [a, b] = [bytesOf(one), bytesOf(other)];
    if (a && b) return Buffer.compare(a, b) === 0;
    // Version 0.1 kept only a checksum of what a tool had written.
    return (a !== undefined && hashOf(a) === other.content) || (b !== undefined && hashOf(b) === one.content);
  }

  return {
    bytesOf,
    sameBytes,
    same: (one, other) => sameBytes(one, other) && (one?.mode ?? other?.mode) === (other?.mode ?? one?.mode),
    stateOf(found: DiskState): PathState {
      if (!found?.bytes) return found;
      const { bytes, ...rest } = found;
      const content = createHash("sha256").update(bytes).digest("hex");
      if (!known.get(content)) unsaved.add(content);
      known.set(content, bytes);
      return { ...rest, content };
    },
    async save(state: PathState): Promise<void> {
      const bytes = bytesOf(state);
      if (bytes && unsaved.delete(state?.content ?? "")) await blobs.put(bytes);
    },
  };
}
