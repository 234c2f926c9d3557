import { join } from "node:path";
import { expect, test } from "vitest";
import { everySession } from "../../../src/app/archive/every-session.ts";
import { scratch } from "../../support/scratch.ts";

test("a session is found once when pi keeps its sessions in weft's folder", () => {
  const userHome = scratch({ ".weft/sessions/shop/one.jsonl": "{}\n", ".weft/sessions/subagents/two.jsonl": "{}\n" });
  const weftHome = join(userHome, ".weft");
  const env = { PI_CODING_AGENT_SESSION_DIR: join(weftHome, "sessions") };
  const places = { workspace: userHome, userHome, weftHome, piHome: join(userHome, ".pi/agent"), env };
  const found = everySession(places, {}, (problem) => expect.unreachable(problem));
  expect(found).toEqual([{ file: join(weftHome, "sessions/shop/one.jsonl"), bytes: 3 }]);
});
