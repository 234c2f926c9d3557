import { expect, test } from "vitest";
import { call, stage } from "../../support/command.ts";
import { commitAll } from "../../support/repository.ts";

test("in the sandbox, a child's patch is applied by the parent, and its log is recalled after a resume", async () => {
  const { weft, script, workspace, read, last, sessionFiles } = await stage({ "a.txt": "old\n" });
  commitAll(workspace);
  script(
    call("delegate", { tasks: ["Change a.txt"], write: true }),
    call("bash", { command: "echo new > a.txt && git status --short && echo oka''pi" }),
    { text: "Changed a.txt:1 `new`" },
    ({ text }) => call("bash", { command: /git apply .*/.exec(text)[0] }),
  );
  expect(await weft(["-p", "Go", "--approval", "never"])).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(read("a.txt")).toBe("new\n");
  expect(last().text).toMatch(/1 of 1 citation found.* 1 file changed/s);
  expect(sessionFiles()).toHaveLength(2);

  script(call("recall", { query: "okapi" }));
  await weft(["-c", "-p", "What did it print?"]);
  expect(last().text).toContain("M a.txt\nokapi");
});

test("in the sandbox, a child that only reads cannot write through the shell", async () => {
  const { weft, script, read, last } = await stage({ "a.txt": "old\n" });
  script(call("delegate", { tasks: ["Look"] }), call("bash", { command: "sed -i s/old/new/ a.txt" }), {
    text: "Seen.",
  });
  await weft(["-p", "Go", "--approval", "never"]);
  expect([read("a.txt"), last().text]).toEqual(["old\n", expect.stringContaining("Seen.")]);
});
