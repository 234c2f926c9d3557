/** Rejects as soon as the signal fires, so that work which ignores it cannot hold up a cancelled turn. */
export function unlessAborted<T>(signal: AbortSignal, work: () => T | Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    Promise.resolve()
      .then(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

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

/** Runs a job once all that were given before it have ended, however they ended. */
export type Queue = <T>(job: () => T | Promise<T>) => Promise<T>;

export function createQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => {});
    return result;
  };
}

/** Rejects if `work` has not finished after `ms`. The work itself is not stopped. */
export async function withTimeout<T>(ms: number, message: string, work: () => T | Promise<T>): Promise<T> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Error(message)), ms);
  return unlessAborted(limit.signal, work).finally(() => clearTimeout(timer));
}

/** Calls `stop` once `signal` aborts or `ms` have passed. Returns the function that cancels both. */
export function onAbortOrTimeout(signal: AbortSignal, ms: number, stop: (timedOut: boolean) => void): () => void {
  const abort = (): void => stop(false);
  const timer = setTimeout(stop, ms, true);
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  return () => {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  };
}

/** Awaited between the steps of a long computation. */
export type Pacer = () => Promise<void>;

/** Gives a pause that now and then lets the screen update and a cancellation arrive, which it throws. */
export function pacer(signal?: AbortSignal): Pacer {
  let last = performance.now();
  return async () => {
    if (performance.now() - last > 20) {
      await new Promise(setImmediate);
      last = performance.now();
    }
    signal?.throwIfAborted();
  };
}
