import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { scratch } from "../../support/scratch.ts";

export const FIXTURES = fileURLToPath(new URL("../../fixtures/0.1.0", import.meta.url));

/** A copy of the weft home that 0.1.0 saved, with its one listed session. */
export function savedHome(weftHome = scratch()) {
  cpSync(join(FIXTURES, "home"), weftHome, { recursive: true });
  const places = { workspace: "/home/user/orchard", userHome: "/home/user", weftHome, piHome: weftHome, env: {} };
  const store = fileStore(weftHome);
  const [{ id, file }] = store.list(places.workspace);
  return { places, store, id, file };
}
