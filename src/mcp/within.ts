/** Waits until `work` settles, the time is up or the signal fires, whichever is first. It leaves no timer behind. */
export function within(ms: number, work: Promise<unknown>, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(done, ms);
    function done(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    }
    work.then(done, done);
    if (signal?.aborted) done();
    else signal?.addEventListener("abort", done);
  });
}
