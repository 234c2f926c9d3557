import type { Stats } from "node:fs";
import type { Script } from "node:vm";

// Importing `node:fs` would have Node load its streams and promises too.
const fs = process.getBuiltinModule("node:fs");
const { basename, dirname, join } = process.getBuiltinModule("node:path");
const vm = process.getBuiltinModule("node:vm");

/** Saving the compiled code takes a few milliseconds, so an existing cache is updated only after a run this long. */
const LONG_RUN_SECONDS = 1;

/**
 * Runs an ASCII script and returns its value. The code that V8 compiles is cached under `home`, if that exists. Node's
 * own compile cache is saved before a script runs, so it would miss nearly every function.
 */
export function runCached(path: string, home: string): ReturnType<Script["runInThisContext"]> {
  const file = join(home, "cache", `code-${basename(path, ".js")}-${process.version}-${process.arch}`);
  // V8 checks its own version and flags, but of the source only the length.
  const { ino, size, ctimeMs } = fs.statSync(path);
  const stamp = Buffer.from(`${ino} ${size} ${ctimeMs}`.padEnd(64));
  const cachedData = readCode(file, stamp);
  const script = new vm.Script(fs.readFileSync(path, "latin1"), { filename: path, cachedData });
  const known = cachedData && !script.cachedDataRejected ? cachedData.length : 0;
  process.once("exit", () => {
    if (known > 0 && process.uptime() < LONG_RUN_SECONDS) return;
    try {
      if (!isOwn(fs.statSync(home))) return;
      const code = script.createCachedData();
      if (code.length > known * 1.01) writeAtomically(file, Buffer.concat([stamp, code]));
    } catch {
      // With no home, or a full or read-only one, the next start is only slower.
    }
  });
  return script.runInThisContext();
}

/** The cached code will be run, so it is used only if no other user can have written it. */
function readCode(file: string, stamp: Buffer): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile() || !isOwn(stats) || (process.getuid && stats.mode & 0o022)) return undefined;
    const bytes = fs.readFileSync(descriptor);
    return bytes.subarray(0, stamp.length).equals(stamp) ? bytes.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Windows has no such ids, and keeps other users out of a profile itself. */
function isOwn({ uid }: Stats): boolean {
  return uid === (process.getuid?.() ?? uid);
}

/** V8 has no checksum on its code, so the file gets its name only once all of it is on the disk. */
function writeAtomically(file: string, bytes: Buffer): void {
  const partial = `${file}.${process.pid}.part`;
  fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    fs.writeFileSync(partial, bytes, { flag: "wx", mode: 0o600, flush: true });
    fs.renameSync(partial, file);
  } finally {
    fs.rmSync(partial, { force: true });
  }
}
