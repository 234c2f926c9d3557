import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, requestText, runCommand, startAgent } from "../../support/agent.ts";

const bash = (command: string) => calls("bash", { command });

test("/diff shows the last prompt's changes or the session's, by file and without the user's own", async () => {
  const { session, script, workspace } = await startAgent({
    "a.ts": "1\n2\n3\n4\n5\n6\n7\n8\n",
    "gone.txt": "x\n",
    "run.sh": "",
  });
  script(calls("write", { path: "src/new.ts", content: "made\n" }));
  await session.send("first");
  script(bash("sed -i s/1/one/ a.ts; rm gone.txt; chmod 700 run.sh; printf '\\0\\1' > b.bin; ln -s a.ts link"));
  await session.send("second");
  appendFileSync(join(workspace, "a.ts"), "mine\n");
  const { text, diff } = await runCommand(session, "/diff");
  expect(text).toBe("The last prompt changed 5 files.");
  expect(diff.map(({ title }) => title)).toEqual([
    "a.ts  +1 -1",
    "b.bin  new binary",
    "gone.txt  deleted -1",
    "link  new +1",
    expect.stringMatching(/^run.sh {2}mode 6.4 → 700$/),
  ]);
  expect(diff[0].patch).toBe("--- a/a.ts\n+++ b/a.ts\n@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n");
  await session.send("third");
  expect((await runCommand(session, "/diff")).text).toMatch(/changed no file.\n\/diff all/);
  expect((await runCommand(session, "/diff all")).diff.at(-1).title).toBe("src/new.ts  new +1");
});

test("/diff marks a file whose changes may be the user's", async () => {
  const { session, script, workspace } = await startAgent({ a: "1\n" });
  script(bash("echo 2 > a; touch b"), calls("bash", { action: "start", command: "bash -c 'sleep 600; touch c'" }));
  await session.send("serve");
  for (const name of ["a", "mine"]) appendFileSync(join(workspace, name), "mine\n");
  expect((await runCommand(session, "/diff")).diff.map(({ title }) => title)).toEqual([
    "a  +2 -1 (may hold your own changes)",
    "b  new",
    "mine  new +1 (may hold your own changes)",
  ]);
});

test("/diff shows a rename as one change, with only the lines that differ", async () => {
  const files = { "old/a.ts": "1\n2\n3\n4\n", "old/b.ts": "b\n", "old/c.ts": "c\n", "old/empty": "", "d.ts": "d\n" };
  const { session, script } = await startAgent(files);
  script(bash("mv old new; sed -i s/4/four/ new/a.ts; echo other > new/c.ts; mv d.ts e.ts"));
  await session.send("move");
  expect((await runCommand(session, "/diff")).diff.map(({ title }) => title)).toEqual([
    "d.ts → e.ts",
    "old/a.ts → new/a.ts  +1 -1",
    "old/b.ts → new/b.ts",
    "new/c.ts  new +1",
    "old/empty → new/empty",
    "old/c.ts  deleted -1",
  ]);
});

test("/review gives the changes to a subagent that cannot write, and its report and cost to the session", async () => {
  const { session, script, requests, workspace, lastText } = await startAgent({
    ".weftignore": "secret\n",
    "a.ts": "old\n",
  });
  script(bash("echo new > a.ts; echo hunter$((1+1)) > secret"));
  await session.send("change");
  const { usage } = session.view.tally;
  script(bash("touch by-reviewer"), "It breaks a.ts:1 `new`.");
  const { markdown } = await runCommand(session, "/review for races");
  expect(markdown).toBe("It breaks a.ts:1 `new`.\nChecked against the files: 1 of 1 citation found.");
  expect(requests.at(-1).tools.map(({ name }) => name)).toEqual(["read", "search", "bash"]);
  expect(requestText(requests.at(-1))).toMatch(/You review a change.*The user adds: for races.*-old\n\+new/s);
  expect(requestText(requests.at(-1))).not.toContain("hunter");
  expect(existsSync(join(workspace, "by-reviewer"))).toBe(false);
  expect(session.view.tally.usage.totalTokens).toBeGreaterThan(usage.totalTokens);
  await session.send("fix it");
  expect(lastText()).toMatch(/a review of the last prompt's changes:\n<data>\nIt breaks/);
});

test("/review takes a base, another branch or a range, and else what is not committed, or the branch", async () => {
  const { session, workspace, home, lastText } = await startAgent({ a: "start\n", ".weftignore": "secret\n" });
  await expect(runCommand(session, "/review")).rejects.toThrow("not in a git repository");
  const story = `git init -qb main; git config user.name t; git config user.email t@example.com
    save() { git add .; git commit -qm work; }; save
    git checkout -qb other; echo theirs > b; save
    git checkout -q main; echo trunk > c; save
    git checkout -qb work main~; echo ours > a; echo hunter > secret; save; echo unsaved >> a; touch untracked`;
  execFileSync("bash", ["-ec", story], { cwd: workspace, env: { PATH: process.env.PATH, HOME: home } });
  async function reviewed(args: string) {
    await runCommand(session, `/review ${args}`);
    return lastText()
      .match(/^\+\w+|^untracked|git show/gm)
      .join(" ");
  }
  expect(await reviewed("")).toBe("untracked +unsaved");
  expect(await reviewed("main")).toBe("untracked +ours +unsaved");
  expect(await reviewed("work")).toBe("untracked +ours +unsaved");
  expect(await reviewed("other")).toBe("git show +theirs");
  expect(await reviewed("main...work")).toBe("+ours");
  execFileSync("git", ["stash", "-qu"], { cwd: workspace, env: { PATH: process.env.PATH, HOME: home } });
  expect(await reviewed("")).toBe("+ours");
  await expect(reviewed("feature/typo")).rejects.toThrow("There is no branch, commit or file feature/typo");
});
