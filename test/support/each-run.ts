import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Makes the folder that all the tests of one run share. */
export default function setup({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), "weft-run-"));
  // Copying an empty repository is much quicker than starting git from a worker that has grown large.
  execFileSync("git", ["init", "--quiet", join(folder, "repository")], {
    env: { PATH: process.env.PATH, HOME: folder },
  });
  provide("runFolder", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
