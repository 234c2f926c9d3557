import { expect, test } from "vitest";
import { calls, startAgent } from "../../support/agent.ts";

test("a resumed session's model knows that its background processes ended with the last", async () => {
  const { open, session, script, lastText } = await startAgent();
  script(calls("bash", { action: "start", command: "echo up; sleep 600" }));
  await session.send("serve");
  await session.close();
  await (await open({ resume: session.id })).send("go on");
  expect(lastText()).toMatch(/background processes are gone: p1\..*go on/s);
});
