import { join } from "node:path";
import { scratch } from "../../support/scratch.ts";

export const POLICY = {
  approval: "risky",
  readOnly: false,
  sandbox: true,
  allowOutsideWorkspace: false,
  rules: { allow: [], ask: [], deny: [] },
  allowedHosts: [],
  writablePaths: [],
};

/** A scratch folder with a `project` and a `home` in it. */
export function world(files = {}) {
  const root = scratch({ "project/a.txt": "one\n", "home/.keep": "", ...files });
  const home = join(root, "home");
  const places = {
    workspace: join(root, "project"),
    userHome: home,
    weftHome: join(home, ".weft"),
    piHome: join(home, ".pi/agent"),
    env: { PATH: process.env.PATH, HOME: home },
  };
  return { root, places };
}
