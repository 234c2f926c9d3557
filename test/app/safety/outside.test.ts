import { readFileSync } from "node:fs";
import { join } from "node:path";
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

test("--add-dir may be repeated, and must name a folder", async () => {
  const folders = [scratch(), scratch()];
  const options = (paths) => agentOptions(parseArguments(paths.flatMap((path) => ["--add-dir", path])));
  expect((await options(folders)).addedFolders).toEqual(folders);
  for (const path of ["", join(folders[0], "gone")]) await expect(options([path])).rejects.toThrow("no folder");
});
