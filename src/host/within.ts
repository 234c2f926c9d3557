/** Waits for `event`, but no longer than `ms`. */
export function within(ms: number, event: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    // After a busy spell timers fire before waiting input is read, so that gets one more turn.
    const timer = setTimeout(() => setImmediate(resolve), ms);
    const done = (): void => {
      clearTimeout(timer);
      resolve();
    };
    event.then(done, done);
  });
}
