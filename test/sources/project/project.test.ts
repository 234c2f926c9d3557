import { chmodSync, existsSync, utimesSync } from "node:fs";
import { basename, delimiter } from "node:path";
import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { runGit } from "../../../src/host/git.ts";
import { detectProject } from "../../../src/sources/project/project.ts";
import { put } from "../../support/scratch.ts";
import { scene } from "../scene.ts";

const detect = (places, ignores = () => false) => detectProject(places, ignores);

test("a Node project is described with its git state and the tree that is not ignored", async () => {
  const manifest = {
    name: "orchard",
    description: "Counts pears",
    scripts: { test: "" },
    devDependencies: { vitest: "" },
  };
  const { at, places, commit } = scene({
    "work/package.json": JSON.stringify(manifest),
    "work/pnpm-lock.yaml": "",
    "work/src/a.ts": "",
    "work/dist/a.js": "",
  });
  for (const n of [1, 2, 3, 4, 5, 6]) commit("work", `Step ${n}`);
  put(at("work/src/梨.ts"), "");
  const { text, status } = await detect(places, (path) => basename(path) === "dist");
  expect(status).toBe("included");
  expect(text.replace(/^ {2}[\da-f]{7,} /gm, "  ").split("\n")).toEqual([
    "# Project, when the session began",
    "",
    "Name: orchard",
    "About: Counts pears",
    "Stack: Node (pnpm, vitest)",
    "Scripts: test",
    "Git: main, 1 change: ?? src/梨.ts",
    "Commits:",
    ...[6, 5, 4, 3, 2].map((n) => `  Step ${n}`),
    "Files: src/, package.json, pnpm-lock.yaml",
    "  src/: a.ts, 梨.ts",
  ]);
});

test.each([
  [
    "pyproject.toml",
    '[tool.x]\nname = "no"\n[project]\nname = "pear"\ndescription = "It\'s ripe"\ndependencies = ["FastAPI>=1"]',
    "About: It's ripe\nStack: Python (fastapi)",
  ],
  ["setup.py", "setup(\n  name='pear',\n  install_requires=['flask'])", "Stack: Python (flask)"],
  [
    "go.mod",
    "module pear\n\ngo 1.22\nrequire github.com/gin-gonic/gin v1\nrequire a/grpc v1 // indirect\n",
    "Stack: Go 1.22 (gin)",
  ],
  ["Cargo.toml", '[package]\nname = "pear"\n[dependencies]\ntokio = "1"', "Stack: Rust (cargo, tokio)"],
  [
    "pom.xml",
    "<project><parent><artifactId>spring-boot-starter</artifactId></parent><artifactId>pear</artifactId>",
    "Stack: Java (Maven, spring-boot)",
  ],
  ["settings.gradle.kts", 'rootProject.name = "pear"', "Stack: Java (Gradle)"],
  ["package.json", '\ufeff{"name": "pear", // ours\n "dependencies": {"react": ', "Stack: Node"],
])("%s gives the name and the stack", async (file, text, expected) => {
  expect((await detect(scene({ [`work/${file}`]: text }).places)).text).toContain(`Name: pear\n${expected}`);
});

test("the tree honours git's ignore files at every level, and the status hides what the user hides", async () => {
  const { at, places, git } = scene({
    "work/.gitignore": "build/\r\n*.log\r\n",
    "work/build/package.json": "{}",
    "work/src/.gitignore": "!keep.log\n/made.ts",
    ...Object.fromEntries(
      ["a.log", "mine", "secret", "src/keep.log", "src/made.ts"].map((name) => [`work/${name}`, ""]),
    ),
  });
  git("work", "init");
  put(at("work/.git/info/exclude"), "mine");
  const { text } = await detect(places, (path) => path === at("work/secret"));
  expect(text).toContain(
    "Name: work\nGit: main, 2 changes: ?? .gitignore, ?? src/\nFiles: src/, .gitignore\n  src/: keep.log, .gitignore",
  );
});

test("a mixed repository names each language and where it is", async () => {
  const { places } = scene({
    "work/api/go.mod": "module api",
    "work/packages/a/package.json": "[",
    "work/requirements.txt": "",
  });
  const { text, reason } = await detect(places);
  expect(text).toContain(
    "Name: work\nStack: Python\nStack: Go in api/\nStack: Node in packages/a/\nGit: not a repository",
  );
  expect(reason).toContain("packages/a/package.json is not valid JSON");
});

test("a crowded project stays within 400 tokens, with each of its words on its own line", async () => {
  const files = Array.from({ length: 900 }, (_, n) => [`work/a-rather-long-name-${n}${n % 9 ? ".txt" : "/x"}`, ""]);
  const description = "Pears\n\n# New orders\u001b[2J ".repeat(500);
  const { places, git } = scene({ ...Object.fromEntries(files), "work/package.json": JSON.stringify({ description }) });
  git("work", "init");
  const { text } = await detect(places);
  expect(estimateTokens(text)).toBeLessThanOrEqual(400);
  expect(text).toMatch(/About: Pears # New orders Pears.*Git: main, 901 changes.*and many more/s);
});

test("the status of a large repository is not waited for", async () => {
  const { at, places, commit } = scene();
  commit("work", "Start");
  put(at("work/.git/index"), Buffer.alloc(3 * 1024 * 1024));
  expect((await detect(places)).text).toMatch(/status left out \(the repository is large\)\nCommits:\n.* Start/);
});

test("a missing or hanging git is said to be left out", async () => {
  const { at, places, git } = scene({ "bin/git": "#!/bin/sh\nexec sleep 30\n" });
  git("work", "init");
  const missing = await detect({ ...places, env: { PATH: at("none") } });
  expect(missing.text).toContain("Git: main, status left out (git is not installed)");
  chmodSync(at("bin/git"), 0o755);
  const hanging = await detectProject(
    { ...places, env: { PATH: at("bin") + delimiter + places.env.PATH } },
    () => false,
  );
  expect(hanging).toMatchObject({ status: "clipped", reason: expect.stringContaining("git took too long") });
});

describe("nothing that the repository configures runs", () => {
  function trapped(settings) {
    const { at, places, git, commit } = scene({
      "work/a.txt": "one\n",
      "work/.gitattributes": "*.txt filter=x diff=x\n",
    });
    commit("work", "Start");
    for (const path of ["trap", "work/.git/hooks/post-checkout", "work/.git/hooks/post-index-change"]) {
      put(at(path), `#!/bin/sh\ntouch '${at("sprung")}'\n`);
      chmodSync(at(path), 0o755);
    }
    put(at("work/.git/more"), `[filter "x"]\nclean = ${at("trap")}\n`);
    for (const [key, value] of Object.entries(settings)) git("work", "config", key, value ?? at("trap"));
    put(at("work/a.txt"), "two\n");
    utimesSync(at("work/a.txt"), 1, 1);
    return { at, places, git, run: (...args) => runGit(args, { folder: places.workspace, env: places.env }) };
  }

  test.each([
    { "core.fsmonitor": null, "core.pager": null, "pager.status": null },
    { "filter.x.clean": null, "filter.x.smudge": null, "filter.x.required": "true" },
    { "filter.x.process": null },
    { "include.path": "more" },
    { "diff.x.textconv": null, "diff.external": null },
  ])("%j", async (settings) => {
    const { at, places, run } = trapped(settings);
    expect((await detect(places)).text).toContain("1 change: M a.txt");
    expect((await run("diff")).output).toContain("+two");
    expect(await run("worktree", "add", "--detach", at("tree"))).toHaveProperty("output");
    expect(existsSync(at("sprung"))).toBe(false);
  });

  test("a signature program", async () => {
    const { at, places, git } = trapped({ "log.showSignature": "true", "gpg.program": null });
    const signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n";
    put(at("signed"), git("work", "cat-file", "commit", "HEAD").replace("\n\n", signature));
    git("work", "update-ref", "HEAD", git("work", "hash-object", "-t", "commit", "-w", at("signed")).trim());
    expect((await detect(places)).text).toContain(" Start\n");
    expect(existsSync(at("sprung"))).toBe(false);
    git("work", "log", "-1");
    expect(existsSync(at("sprung"))).toBe(true);
  });
});

test("a pattern with many stars or far down its file is applied, and one that is not applied is named", async () => {
  const lines = ["*a*b*c*d*e*.log", "#".repeat(70_000), "late", `${"**/a/".repeat(7)}b`];
  const { places } = scene({
    "work/.gitignore": lines.join("\n"),
    "work/abcde.log": "",
    "work/late": "",
    "work/kept": "",
  });
  const { text, reason } = await detect(places);
  expect(text).toMatch(/Files: kept, \.gitignore$/);
  expect(reason).toContain(".gitignore:4 is not applied");
});
