import { join, resolve } from "node:path";
import { expandHome } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";

export function homesOf(env: Places["env"]): Pick<Places, "userHome" | "weftHome" | "piHome"> {
  const userHome =
    (process.platform === "win32" ? env.USERPROFILE : env.HOME) || process.getBuiltinModule("node:os").homedir();
  const expand = (path: string): string => resolve(expandHome(path, userHome));
  return {
    userHome,
    weftHome: expand(env.WEFT_HOME || join(userHome, ".weft")),
    piHome: expand(env.PI_CODING_AGENT_DIR || join(userHome, ".pi", "agent")),
  };
}
