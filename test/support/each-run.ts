import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Makes the folder that all the tests of one run share. */
export default function setup({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), "weft-run-"));
  provide("runFolder", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
