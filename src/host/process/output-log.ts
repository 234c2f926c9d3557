/** The newest output of a command, in bounded memory. */
export type OutputLog = {
  append(bytes: Buffer): void;
  /** The output since the last call, and how many older bytes were dropped unread. */
  takeUnread(): { bytes: Buffer; dropped: number };
  /** At most the last `length` bytes, read or not. */
  last(length: number): Buffer;
};

/** At least this much is kept. */
export const LOG_BYTES = 1024 * 1024;

export function outputLog(): OutputLog {
  let chunks: Buffer[] = [];
  let [held, unread] = [0, 0];

  function last(length: number): Buffer {
    let [from, size] = [chunks.length, 0];
    while (from > 0 && size < length) size += chunks[--from]?.length ?? 0;
    return Buffer.concat(chunks.slice(from)).subarray(Math.max(0, size - length));
  }

  return {
    last,
    append(bytes: Buffer): void {
      chunks.push(bytes);
      held += bytes.length;
      unread += bytes.length;
      if (held >= 2 * LOG_BYTES) [chunks, held] = [[last(LOG_BYTES)], LOG_BYTES];
    },
    takeUnread(): { bytes: Buffer; dropped: number } {
      const bytes = last(unread);
      const dropped = unread - bytes.length;
      unread = 0;
      return { bytes, dropped };
    },
  };
}
