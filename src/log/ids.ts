/** Odd, so that stepping by it visits every 32-bit number before it repeats one. */
const STEP = 0x9e3779b1;

/**
 * The id of the entry after `lastId` in a file. Ids are a fixed sequence because random ones of eight digits would
 * collide in a long session, and checking for that would mean reading the whole file.
 */
export function nextEntryId(lastId: string): string {
  return hex(Number.parseInt(/^[0-9a-f]{8}$/.test(lastId) ? lastId : shortHash(lastId), 16) + STEP);
}

/** The id that `nextEntryId` reaches from zero in `index` steps. */
export function nthEntryId(index: number): string {
  return hex(Math.imul(index, STEP));
}

/** FNV-1a, for telling names apart. Loading `node:crypto` would cost milliseconds of start-up. */
export function shortHash(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hex(hash);
}

function hex(value: number): string {
  return (value >>> 0).toString(16).padStart(8, "0");
}
