import { expect, test } from "vitest";
import { trustFolder } from "../../../src/app/safety/trust.ts";
import { LOG, on, withHooks } from "../../app/hooks/support.ts";
import { runCommand } from "../../support/agent.ts";

const STOP = { Stop: [on(LOG)] };

test("Claude Code's hooks need a yes of their own, even in a folder that was trusted before", async () => {
  const { session, seen } = await withHooks(STOP, {}, { trust: undefined });
  trustFolder(session.runtime.places);
  await runCommand(session, "/reload");
  await session.send("one");
  expect(seen()).toEqual([]);
  expect((await runCommand(session, "/trust")).text).toContain(`hooks (Stop: ${LOG})`);
  await session.send("two");
  expect(seen()).toHaveLength(1);
});

test.each([
  [true, 1],
  [false, 0],
])("weft's own settings take hooks, and one in two files runs once (trusted: %s)", async (trust, runs) => {
  for (const theirs of [{}, STOP]) {
    const { session, seen } = await withHooks(
      theirs,
      { ".weft/settings.json": JSON.stringify({ Hooks: STOP }) },
      { trust },
    );
    await session.send("go");
    expect(seen()).toHaveLength(runs);
  }
});

test("disableAllHooks turns them off", async () => {
  const { session, seen } = await withHooks(STOP, { ".claude/settings.local.json": '{ "disableAllHooks": true }' });
  await session.send("go");
  expect(seen()).toEqual([]);
});

test.each([
  [{ PreTolUse: [on("x")] }, /json:3: weft has no event PreTolUse.*PreToolUse/],
  [{ PreToolUse: [on("x", "*.py")] }, /json:7: .*not a regular expression/],
  [{ PreToolUse: [{ hooks: [{ type: "prompt", prompt: "safe?" }] }] }, /json:6: .*its type is prompt/],
  [{ PreToolUse: [{ command: "x" }] }, /json:4: .*not in the usual shape/],
  [{ PreToolUse: [on("x", "", { timeout: "soon" })] }, /its timeout must be/],
  [{ PreToolUse: [on("")] }, /it has no command/],
])("a hook that cannot run is named with its line, and the rest go on: %j", async (broken, warning) => {
  const { session, seen, warnings } = await withHooks({ ...broken, ...STOP });
  await session.send("go");
  expect(warnings()).toMatch(warning);
  expect(seen()).toHaveLength(1);
});

test("args reach the program as they are, with no shell", async () => {
  const args = [`\${CLAUDE_PROJECT_DIR}/a $b; c`];
  const { session, has } = await withHooks({ Stop: [on("touch", "", { args })] });
  await session.send("go");
  expect(has("a $b; c")).toBe(true);
});
