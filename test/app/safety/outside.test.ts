import { cpSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { parseArguments } from "../../../src/frontends/arguments.ts";
import { agentOptions } from "../../../src/frontends/options.ts";
import { decideRead } from "../../../src/permissions/decide.ts";
import { situation } from "../../permissions/situation.ts";
import { calls, runCommand, startAgent } from "../../support/agent.ts";
import { put, scratch } from "../../support/scratch.ts";

async function asking(allow) {
  const questions = [];
  const approve = (question) => questions.push(question) && { allow };
  return { questions, ...(await startAgent({}, { approval: "risky", approve })) };
}

test("a read outside asks, and always opens that folder for reading only", async () => {
  const other = scratch({ "lib/a.txt": "pears", "lib/deep/b.txt": "plums", "c.txt": "figs" });
  const { session, script, questions, lastText } = await asking("always");
  script(calls("read", ...["lib/a.txt", "lib/deep/b.txt", "c.txt"].map((name) => ({ path: join(other, name) }))));
  script(calls("write", { path: join(other, "lib/new.txt"), content: "x" }));
  await session.send("look");
  expect(questions.map(({ always }) => always)).toEqual([[`read(${other}/lib/**)`], [`read(${other}/**)`]]);
  expect(lastText()).toMatch(/pears.*plums.*figs.*new.txt is outside the workspace.*add-dir/s);
});

test("a search outside that is allowed once finds all but the credentials", async () => {
  const { session, script, home, lastText } = await asking("once");
  put(join(home, "notes.txt"), "needle in notes");
  put(join(home, ".ssh/config"), "needle in ssh");
  script(calls("search", { pattern: "needle", path: "~" }));
  await session.send("look");
  expect(lastText()).toContain("needle in notes");
  expect(lastText()).not.toContain("needle in ssh");
});

test("always for a file opens neither the home folder, nor a top folder, nor credentials", () => {
  const context = (allow) => situation({ allow, credentials: () => ["/home/sophie/.config/op"] });
  const judge = (real, allow = []) => decideRead({ named: real, real }, context(allow));
  for (const path of ["/home/me/a.txt", "/etc/hosts", "/a.txt"]) expect(judge(path).always).toEqual([`read(${path})`]);
  expect(judge("/home/sophie/.config/op/key", judge("/home/sophie/.config/a.toml").always)).toMatchObject({
    verdict: "ask",
    reason: expect.stringContaining("credentials"),
  });
});

test("/add-dir opens a folder and tells the model, without rewriting what the cache holds", async () => {
  const other = join(scratch({ "my lib/a.txt": "pears" }), "my lib");
  const { session, script, questions, last, lastText } = await asking("no");
  await session.send("hello");
  const { system } = last();
  await expect(runCommand(session, `/add-dir ${other}/a.txt`)).rejects.toThrow("There is no folder");
  expect((await runCommand(session, `/add-dir '${other}'`)).text).toContain(other);
  script(calls("read", { path: join(other, "a.txt") }), calls("write", { path: join(other, "b.txt"), content: "x" }));
  await session.send("go");
  expect([questions, readFileSync(join(other, "b.txt"), "utf8"), last().system]).toEqual([[], "x", system]);
  expect(lastText()).toContain(`count as part of it: ${other}`);
  const next = (await runCommand(session, "/new")).session;
  expect((await runCommand(next, "/add-dir")).text).toContain(other);
});

test("what /add-dir opens is open on resuming, but not in a copy of the file, nor once it is closed or a link", async () => {
  const [kept, replaced, once] = [scratch(), scratch(), scratch()];
  const { session, open } = await startAgent({}, { additionalDirectories: [once] });
  for (const folder of [kept, replaced]) await runCommand(session, `/add-dir ${folder}`);
  await session.send("hello");
  await session.close();
  rmSync(replaced, { recursive: true });
  symlinkSync(scratch(), replaced);
  async function openIn(resume, command = "/add-dir") {
    const resumed = await open({ resume }, { additionalDirectories: undefined });
    await runCommand(resumed, command).finally(() => resumed.close());
    return resumed.runtime.profile().permissions.writablePaths;
  }
  const copy = join(scratch(), "copy.jsonl");
  cpSync(session.log.file, copy);
  expect([await openIn(true), await openIn(copy)]).toEqual([[kept], []]);
  expect([await openIn(true, "/add-dir off"), await openIn(true)]).toEqual([[], []]);
});

test("--add-dir may be repeated, starts at the process's folder, and must name a folder", async () => {
  const folders = [scratch(), scratch()];
  async function openWith(paths) {
    const { additionalDirectories } = await agentOptions(parseArguments(paths.flatMap((path) => ["--add-dir", path])));
    return (await startAgent({}, { additionalDirectories })).session.runtime.profile().permissions.writablePaths;
  }
  expect(await openWith([folders[0], relative(".", folders[1])])).toEqual(folders);
  for (const path of ["", join(folders[0], "gone")]) await expect(openWith([path])).rejects.toThrow("no folder");
});
