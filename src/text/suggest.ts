/** ` Did you mean X?` for the known name that `typed` most likely meant, or nothing if none is near. */
export function suggestion(typed: string, known: readonly string[]): string {
  const word = typed.toLowerCase().slice(0, 100);
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const name of known) {
    const lower = name.toLowerCase();
    const cost = word.length > 3 && lower.startsWith(word) ? 1 : distance(word, lower);
    if (cost < least) [best, least] = [name, cost];
  }
  return best ? ` Did you mean ${best}?` : "";
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** `a, b or c`. */
export function alternatives(names: readonly unknown[]): string {
  return names.length < 2 ? names.join("") : `${names.slice(0, -1).join(", ")} or ${names.at(-1)}`;
}
