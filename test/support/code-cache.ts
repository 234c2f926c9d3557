// Each test has a new home, where the command would compile itself again. So the tests share one code cache.
import { copyFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { inject, onTestFinished } from "vitest";

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Node's own cache, for what the command does not bundle and for other programs. */
export const compileCache = () => ({ NODE_COMPILE_CACHE: join(inject("runFolder"), "compiled") });

/** Lends the cache to `home`, and takes back a fuller one. */
export function lendCodeCache(home: string) {
  for (const script of ["command", "terminal", "rest"]) {
    const name = `code-${script}-${process.version}-${process.arch}`;
    const shared = join(inject("runFolder"), name);
    const own = join(home, ".weft/cache", name);
    mkdirSync(dirname(own), { recursive: true, mode: 0o700 });
    if (sizeOf(shared) > 0) copyFileSync(shared, own);
    onTestFinished(() => {
      if (sizeOf(own) > sizeOf(shared)) renameSync(own, shared);
    });
  }
}
