import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { calls, startAgent } from "../../support/agent.ts";

test("the example keeps the model at work until the tests pass", async () => {
  const example = readFileSync(new URL("../../../examples/extensions/test-before-stop.ts", import.meta.url));
  const files = {
    ".weft/extensions/test-before-stop.ts": example,
    "package.json": JSON.stringify({ scripts: { test: "grep right a.txt" } }),
  };
  const { session, script, lastText } = await startAgent(files, { trust: true });
  const write = (content: string) => calls("write", { path: "a.txt", content });
  script(write("wrong"), "Done.", write("right"), "Mended.");
  expect((await session.send("go")).text).toBe("Mended.");
  expect(lastText()).toMatch(/npm test will run when you finish[\s\S]*npm test fails/);
});
