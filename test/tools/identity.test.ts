import { execFileSync } from "node:child_process";
import { existsSync, linkSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeProgram } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { toolbox } from "./toolbox.ts";

test.each([
  ["Käufer/Übersicht.md".normalize("NFD"), "Käufer/Übersicht.md"],
  ["한글.md", "한글.md".normalize("NFD")],
  ["Ann’s notes – “old”.md", `Ann's notes - "old".md`],
  ["a\u00a0b\u200e（1）.md", "a b(1).md"],
  ["my notes.md", "my\\ notes.md"],
])("%s opens as %s, and gets no twin", async (real, typed) => {
  const { call, text, root } = await toolbox({ [real]: "pears" });
  expect((await call("read", { path: typed })).text).toBe("pears");
  await call("write", { path: typed, content: "plums" });
  expect([text(real), readdirSync(root).length]).toEqual(["plums", 1]);
});

test("the exact name wins, and of two that look alike neither is guessed", async () => {
  const { call } = await toolbox({ "a'": "plain", "a’": "curly", "b’": "", "b‘": "" });
  expect([(await call("read", { path: "a'" })).text, (await call("read", { path: "a’" })).text]).toEqual([
    "plain",
    "curly",
  ]);
  expect((await call("read", { path: "b'" })).text).toContain("There is no file");
});

test("hard links that all lie in the workspace change together, and the guard is shown each", async () => {
  const { call, intent, text, root } = await toolbox({ site: "port = 8080\n", "live/x": "" });
  linkSync(join(root, "site"), join(root, "live/site"));
  const patch = (...names) =>
    `*** Begin Patch\n${names.map((name) => `*** Update File: ${name}\n-port = 1\n+${name}\n`).join("")}*** End Patch`;
  const input = { path: "site", oldText: "8080", newText: "1" };
  const both = [join(root, "site"), join(root, "live/site")];
  expect([intent("edit", input).writes, intent("apply_patch", { patch: patch("site") }).writes]).toEqual([both, both]);
  expect((await call("edit", input)).text).toContain("hard-linked to live/site, which changed with it");
  expect((await call("apply_patch", { patch: patch("site", "live/site") })).text).toContain("Change only one");
  expect([text("site"), text("live/site")]).toEqual(["port = 1\n", "port = 1\n"]);
});

test("a file that is also linked from a store outside is parted from it, and the result says so", async () => {
  const { call, text, root } = await toolbox();
  const stored = join(scratch({ a: "old" }), "a");
  linkSync(stored, join(root, "a"));
  expect((await call("edit", { path: "a", oldText: "old", newText: "new" })).text).toContain("now a separate file");
  expect([text("a"), readFileSync(stored, "utf8")]).toEqual(["new", "old"]);
});

test.runIf(process.platform === "linux").each(["--bind", "--ro-bind"])(
  "a bind-mounted file is written in place, in a folder mounted with %s",
  (mount) => {
    const root = scratch({ real: "old text", "project/mounted": "" });
    const [script, project] = [join(root, "write.mjs"), join(root, "project")];
    const contents =
      'import { diskFiles } from "./src/host/files.ts"; await diskFiles.write(process.argv[2], Buffer.from("new"));';
    writeProgram(script, contents);
    const mounts = [
      "--dev-bind",
      "/",
      "/",
      mount,
      project,
      project,
      "--bind",
      join(root, "real"),
      join(project, "mounted"),
    ];
    execFileSync("bwrap", [...mounts, process.execPath, script, join(project, "mounted")]);
    expect([readFileSync(join(root, "real"), "utf8"), readdirSync(project)]).toEqual(["new", ["mounted"]]);
  },
);

test("a workspace that has vanished is reported by every tool, and not made anew", async () => {
  const { call, root } = await toolbox();
  renameSync(root, `${root}-moved`);
  onTestFinished(() => renameSync(`${root}-moved`, root));
  const calls = {
    write: { path: "src/a", content: "" },
    apply_patch: { patch: "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch" },
    read: { path: "a" },
    search: {},
    bash: { command: "true" },
  };
  for (const [name, input] of Object.entries(calls)) expect((await call(name, input)).text).toContain("is gone");
  expect((await call("bash", { action: "status" })).isError).toBe(false);
  expect(existsSync(root)).toBe(false);
});
