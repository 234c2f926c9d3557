import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { updateAuthEntry } from "../../../src/host/oauth/auth-file.ts";
import { GIT } from "../../support/repository.ts";
import { put } from "../../support/scratch.ts";
import { machineAs, outsideServer, USERS } from "./machine.ts";
import { POLICY } from "./world.ts";

const SERVER = `node -e 'const s = require("http").createServer((_, r) => r.end("inside")).listen(0, "127.0.0.1", () => console.log(s.address().port))'`;

describe.each(USERS)("the sandbox, as %s", (_, user) => {
  const machine = (...args) => machineAs(user, ...args);

  it("writes to the workspace and a temporary folder of its own, and nowhere else", async () => {
    const { root, open, text } = machine(
      { "outside/keep.txt": "kept", "cache/.keep": "" },
      "ln -s ../outside project/link",
    );
    const { run, set } = await open({ approval: "never" });
    expect(await run('id -u; echo made > new.txt; echo temp > "$TMPDIR/t"')).toMatchObject({
      code: 0,
      output: `${user.uid ?? process.getuid()}\n`,
    });
    expect((await run('cat new.txt "$TMPDIR/t"')).output).toBe("made\ntemp\n");
    for (const command of [
      "echo x > ../outside/keep.txt",
      "echo x > link/keep.txt",
      "rm ../outside/keep.txt",
      "touch ~/new ../tmp/new",
    ]) {
      expect(await run(command)).toMatchObject({
        code: 1,
        note: expect.stringContaining("write only to the workspace"),
      });
    }
    expect(text("outside/keep.txt")).toBe("kept");
    expect(existsSync(join(root, "home/new"))).toBe(false);
    await set({ writablePaths: ["../cache"] });
    expect((await run("touch ../cache/x")).code).toBe(0);
  });

  it("guards an added folder's settings and git hooks as it does the workspace's", async () => {
    const { open, text } = machine({ "other/.envrc": "mine" }, "git init -q other");
    const { run } = await open({ approval: "never", writablePaths: ["../other"] });
    const write = async (path) => (await run(`file=../other/${path}; echo x > "$file"`)).code;
    expect([await write("a.txt"), await write(".envrc"), await write(".git/hooks/pre-commit")]).toEqual([0, 1, 1]);
    expect((await run('file=$(realpath ../other/.envrc); echo x > "$file"')).note).toMatch(
      /edit\(\/.*\/other\/.envrc\)/,
    );
    expect(text("other/.envrc")).toBe("mine");
  });

  it("passes on a command, its status and its environment unchanged, in a folder with any name", async () => {
    const name = "it's [a] $dir* 项目";
    const { root, places, open } = machine({ [`${name}/a.txt`]: "" });
    const { run } = await open({}, undefined, { workspace: join(root, name), env: { ...places.env, MINE: "a 'b'" } });
    const text = `'"$x\\ !`.repeat(10_000);
    const { code, output, note } = await run(
      `cat > f <<'EOF'\n${text}\nEOF\ncat f; echo "$MINE"; env | grep WEFT_; exit 7`,
    );
    expect({ code, note }).toEqual({ code: 7, note: undefined });
    expect(output).toBe(`${text}\na 'b'\n`);
  });

  it("hides credentials and what a rule denies, but not the user's registry", async () => {
    const secrets = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".weft/auth.json", ".pi/agent/auth.json"];
    const { places, open } = machine({
      ...Object.fromEntries(secrets.map((path) => [`home/${path}`, "SECRET"])),
      "home/.npmrc": "registry=https://npm.example.com/\r\n//npm.example.com/:_authToken=SECRET\r\n",
      "home/notes.txt": "plain",
      "home/run/token": "SECRET",
      "project/.env": "SECRET",
    });
    const cloud = { IDENTITY_HEADER: "SECRET", AWS_WEB_IDENTITY_TOKEN_FILE: join(places.userHome, "run/token") };
    const env = { ...places.env, ...cloud, GH_TOKEN: "SECRET" };
    const { run } = await open({ approval: "never", rules: { deny: ["read(.env)"] } }, undefined, { env });
    const { output } = await run("grep -rs '' ~ .; env; cat /proc/*/environ");
    expect(output).not.toContain("SECRET");
    expect(output).toContain("notes.txt:plain");
    expect(output).toContain("registry=https://npm.example.com/");
  });

  it.each([{}, { "home/.weft/auth.json": '{"a": {"key": "SECRET"}}' }])(
    "hides a token that is saved while a command runs, beside %j",
    async (files) => {
      const { places, open } = machine(files);
      const { run } = await open({ approval: "never" });
      const look = "echo looked; grep -Rs SECRET ~";
      const running = run(`touch started; until [ -e saved ]; do sleep 0.05; done; ${look}`);
      await expect.poll(() => existsSync(join(places.workspace, "started")), { timeout: 50_000 }).toBe(true);
      for (const access of ["SECRET", "SECRET again"])
        await updateAuthEntry(places, "b", () => ({ type: "oauth", access }));
      if (user.uid) execFileSync("chown", ["-R", `${user.uid}:${user.gid}`, places.weftHome]);
      put(join(places.workspace, "saved"), "");
      const later = await open({ approval: "never" });
      for (const { output } of [await running, await run(look), await later.run(look)]) expect(output).toBe("looked\n");
      expect(readFileSync(join(places.weftHome, "auth.json"), "utf8")).toContain("SECRET again");
    },
  );

  it("commits, stashes and tests with no question, and leaves nothing of its own", async () => {
    const { places, open, sh } = machine(
      { "project/a.test.js": 'require("node:test")("adds", () => {});' },
      "git init -q project",
    );
    const { run, seen } = await open();
    const script = `git add -A && ${GIT} commit -qm first && touch b && ${GIT} stash -uq && git status --short && node --test`;
    expect(await run(script)).toMatchObject({ code: 0, output: expect.stringContaining("pass 1") });
    expect(sh("git -C project ls-files")).toBe("a.test.js\na.txt\n");
    expect(readdirSync(places.workspace).sort()).toEqual([".git", "a.test.js", "a.txt"]);
    expect(await seen()).toMatchObject({ notices: [], questions: [] });
  });

  it.each([
    ["a linked worktree", "git worktree add -q ../work", "work"],
    ["a folder of the repository", "mkdir part", "project/part"],
    ["a submodule", "git -c protocol.file.allow=always submodule -q add ../project sub", "project/sub"],
  ])("commits in %s", async (_, setUp, folder) => {
    const { root, open, sh } = machine({}, `cd project; git init -q; git add -A; ${GIT} commit -qm first; ${setUp}`);
    const { run } = await open({}, undefined, { workspace: join(root, folder) });
    expect(await run(`touch b && git add -A && ${GIT} commit -qm second`)).toMatchObject({ code: 0, output: "" });
    expect(sh(`git -C ${folder} log -1 --format=%s`)).toBe("second\n");
    expect((await run("git config core.pager x")).code).not.toBe(0);
  });

  it.each([
    ["names another repository", "echo 'gitdir: ../other/.git' > .git"],
    ["is a link", "ln -s ../other/.git .git"],
    ["poses as a worktree", "mkdir g; echo 'gitdir: g' > .git; echo ../.. > g/commondir; echo ../.git > g/gitdir"],
  ])("opens nothing to a .git that %s", async (_, setUp) => {
    const { run } = await machine({}, `git init -q other; cd project; ${setUp}`).open();
    expect((await run("d=../other/.g; touch $d'it/new'")).output).toContain("Read-only file system");
  });

  it("keeps hooks and settings from a script, and warns of what it could not guard", async () => {
    const targets = [".git/hooks/pre-commit", ".git/config", ".weft/settings.json", ".vscode/tasks.json"];
    const script = `mv .git g; mv .vscode v; mkdir -p .weft; for f in ${targets.join(" ")} .envrc; do echo planted > $f; done`;
    const { places, open, sh } = machine(
      { "project/x.sh": script, "project/.vscode/tasks.json": "{}" },
      "git init -q project",
    );
    const { run, seen } = await open();
    await run("bash x.sh");
    expect(sh("cd project; grep -rlx planted .")).toBe("./.envrc\n");
    expect(existsSync(join(places.workspace, ".weft"))).toBe(false);
    expect((await seen()).notices).toEqual([expect.stringContaining(".envrc appeared")]);
  });

  it("changes nothing in a read-only session", async () => {
    const { places, open, text } = machine({}, "git init -q project");
    const { run } = await open({ readOnly: true, approval: "never", writablePaths: ["~"] });
    for (const command of ["sed -i s/one/two/ a.txt", "echo x > b", "git add -A", "touch ~/x"]) {
      expect((await run(command)).note).toContain("read-only");
    }
    expect((await run("touch b", { unsandboxed: true })).decision.verdict).toBe("refused");
    expect((await run("ls -A; cat a.txt")).output).toBe(".git\na.txt\none\n");
    expect([text("project/a.txt"), readdirSync(places.workspace).length]).toEqual(["one\n", 2]);
  });

  it("is left only with the user's yes", async () => {
    const { open, text } = machine();
    const command = "echo out | tee ../out.txt";
    expect((await (await open()).run(command, { unsandboxed: true })).decision.by).toBe("nobody-to-ask");
    await (await open({}, { allow: "once" })).run(command, { unsandboxed: true });
    expect(text("out.txt")).toBe("out\n");
  });

  it("reaches no host that is not allowed, and says how to allow it", async () => {
    const { port, requests, fetchIt } = await outsideServer();
    const { run, set, seen } = await machine().open();
    expect((await run(fetchIt)).note).toContain(`add host(127.0.0.1:${port}) to permissions.allow`);
    expect((await run(`curl -sS --noproxy '*' http://127.0.0.1:${port}/`)).note).toContain("its own loopback");
    expect(requests).toEqual([]);
    expect((await seen()).hostDecisions).toMatchObject([{ callId: "c1", verdict: "refused", by: "nobody-to-ask" }]);
    await set({ allowedHosts: [`127.0.0.1:${port}`] });
    expect((await run(`${fetchIt} && curl -sS http://127.0.0.1:${port}/`)).output).toBe("outside 1outside 2");
    await set({ approval: "never", rules: { ...POLICY.rules, deny: ["host(127.0.0.1)"] } });
    await run(`${fetchIt}; curl -sS http://127.0.0.1:${port}/`);
    expect(requests).toHaveLength(2);
  });

  it("asks about a new host once for a command, and each session for itself", async () => {
    const { port, requests, fetchIt } = await outsideServer();
    const { open } = machine();
    const [once, never, always] = await Promise.all(["once", "no", "always"].map((allow) => open({}, { allow })));
    await Promise.all([once.run(`${fetchIt} & ${fetchIt} --proxytunnel; wait`), never.run(fetchIt)]);
    expect(requests).toHaveLength(2);
    expect((await once.seen()).questions).toMatchObject([{ kind: "host", title: `127.0.0.1:${port}` }]);
    for (const session of [once, always, always]) await session.run(fetchIt);
    expect([(await once.seen()).questions.length, (await always.seen()).questions.length]).toEqual([2, 1]);
    expect(requests).toHaveLength(5);
  });

  it("serves a background server to later commands and to the user's browser, but not to other sessions", async () => {
    const { places, open } = machine();
    const [mine, other] = [await open(), await open()];
    const url = `http://127.0.0.1:${Number(await mine.serve(SERVER))}/`;
    expect((await mine.run(`curl -sS ${url}`)).output).toBe("inside");
    await expect.poll(() => fetch(url).then((response) => response.text()), { timeout: 60_000 }).toBe("inside");
    expect((await other.run(`curl -sS ${url}`)).code).toBe(7);
    await mine.close();
    await expect(fetch(url)).rejects.toThrow();
    expect(readdirSync(places.workspace)).toEqual(["a.txt"]);
  });

  it("says that a job started with & has ended", async () => {
    const { run } = await machine().open();
    expect((await run("sleep 600 &")).note).toContain("action=start");
    expect((await run("true & wait")).note).toBeUndefined();
  });

  it("keeps sessions in one process to their own workspaces", async () => {
    const { root, open } = machine({ "second/a.txt": "" });
    const sessions = [await open(), await open({}, undefined, { workspace: join(root, "second") })];
    await Promise.all(sessions.map(({ run }, index) => run(`touch ../project/by${index} ../second/by${index}`)));
    expect(["project", "second"].map((name) => readdirSync(join(root, name)).sort())).toEqual([
      ["a.txt", "by0"],
      ["a.txt", "by1"],
    ]);
  });

  it("says once why it cannot start, with the remedy, and then asks", async () => {
    const { root, places, open } = machine();
    put(join(root, "bin/bwrap"), "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n");
    chmodSync(join(root, "bin/bwrap"), 0o755);
    const { run, seen } = await open({}, undefined, { env: { ...places.env, PATH: `${root}/bin:${places.env.PATH}` } });
    for (const command of ["touch b", "echo x > b"]) expect((await run(command)).decision.by).toBe("nobody-to-ask");
    expect((await run("cat a.txt")).output).toBe("one\n");
    expect((await seen()).notices).toEqual([expect.stringMatching(/uid map: Permission denied.*user namespaces/)]);
    expect(readdirSync(places.workspace)).toEqual(["a.txt"]);
  });

  it("names the packages when bubblewrap is missing, and never takes it from the workspace", async () => {
    const { root, places, open } = machine({ "project/bin/bwrap": "#!/bin/sh\n" }, "chmod +x project/bin/bwrap");
    const { run, seen } = await open({}, undefined, { env: { ...places.env, PATH: `${root}/project/bin` } });
    expect((await run("make")).decision.verdict).toBe("refused");
    expect((await seen()).notices).toEqual([expect.stringContaining("apt install bubblewrap socat")]);
  });

  it("tells a later failure to set up from a failure of the command", async () => {
    const stub = `#!/bin/sh\n[ -e "$0.broken" ] && { echo 'bwrap: No permissions' >&2; exit 1; }\nexec /usr/bin/env PATH='${process.env.PATH}' bwrap "$@"\n`;
    const { root, places, open, sh } = machine({ "bin/bwrap": stub }, "chmod +x bin/bwrap");
    const { run } = await open({}, undefined, { env: { ...places.env, PATH: `${root}/bin:${places.env.PATH}` } });
    expect(await run("false")).toEqual({ decision: expect.anything(), code: 1, output: "" });
    sh("touch bin/bwrap.broken");
    expect((await run("false")).note).toContain("the command did not run");
  });
});
