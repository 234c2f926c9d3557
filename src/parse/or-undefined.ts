/** The result of `read`, or undefined if it throws. For outside data whose absence needs no report. */
export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
