const PAGE = 10;

/** Where a key leads from the index `at`, among `count` things in a row or a column. Undefined for any other key. */
export function indexAfter(event: KeyboardEvent, at: number, count: number): number | undefined {
  const targets: Record<string, number> = {
    ArrowLeft: at - 1,
    ArrowUp: at - 1,
    ArrowRight: at + 1,
    ArrowDown: at + 1,
    PageUp: at - PAGE,
    PageDown: at + PAGE,
    Home: 0,
    End: count - 1,
  };
  const target = targets[event.key];
  if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return undefined;
  event.preventDefault();
  return Math.min(Math.max(0, target), count - 1);
}
