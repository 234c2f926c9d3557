import { shortHash } from "../../log/ids.ts";

// A substitute depends only on the name that it replaces, so it is the same in every request and after a resume.

function substitute(name: string): string {
  const plain = name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_");
  return `${plain.slice(0, 55)}_${shortHash(name)}`;
}

export function portableToolName(name: string): string {
  return /^[A-Za-z_][\w-]{0,63}$/.test(name) ? name : substitute(name);
}

export function portableParameterName(name: string): string {
  return /^[\w.-]{1,64}$/.test(name) ? name : substitute(name);
}

export function isPortableId(id: string): boolean {
  return /^[\w-]{1,40}$/.test(id);
}

/** A portable call id that is made from `seed` and is not among those `taken`. A `short` one has nine characters. */
export function freshId(seed: string, taken: ReadonlySet<string>, short = false): string {
  for (let serial = taken.size; ; serial++) {
    const hash = shortHash(`${serial}:${seed}`);
    const id = short ? hash.padStart(9, "0").slice(-9) : `call_${hash}`;
    if (!taken.has(id)) return id;
  }
}

export function renameKeys<Value>(
  source: Record<string, Value>,
  rename: (key: string) => string,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(source).map(([key, value]) => [rename(key), value]));
}
