/** `gpt-6.2-sol` is version 6.2 of the family `gpt-`, in the variant `-sol`. A size such as `120b` is no version. */
const VERSIONED = /^(\D*?)(\d{1,2})(?:[.-](\d{1,2})(?![\da-z]))?(?![\db])(.*)$/i;

type Lineage = { id: string; family: string; version: number; variant: string };

function lineageOf(id: string): Lineage | undefined {
  const [, family, major, minor = 0, variant = ""] = VERSIONED.exec(id.toLowerCase()) ?? [];
  const version = Number(major) * 100 + Number(minor);
  return family ? { id, family, version, variant: variant.replace(/-(preview|exp)\b.*/, "") } : undefined;
}

/**
 * The newest known model of the same variant that is no newer than `id`. Failing that, and only if `id` is at least
 * as new as all of its family, the dearest of the newest, so that a cost limit errs on the safe side.
 */
export function nearestKin(id: string, known: readonly string[], price: (id: string) => number): string | undefined {
  const wanted = lineageOf(id);
  if (!wanted) return undefined;
  const family = known.flatMap((other) => lineageOf(other) ?? []).filter(({ family }) => family === wanted.family);
  const older = family.filter(({ version }) => version <= wanted.version);
  older.sort((a, b) => b.version - a.version || price(b.id) - price(a.id));
  const alike = older.find(({ variant }) => variant === wanted.variant);
  return (alike ?? (older.length === family.length ? older[0] : undefined))?.id;
}
