import { chmodSync, existsSync, mkdirSync, readdirSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { GIT } from "../../support/repository.ts";
import { scratch } from "../../support/scratch.ts";
import { machineAs, outsideServer, USERS } from "./machine.ts";

const NEVER = { approval: "never" };

const MULTIPROCESSING = `import multiprocessing, sys
if __name__ == "__main__":
    for method in (None, "forkserver"):
        context = multiprocessing.get_context(method)
        with context.Manager() as manager, context.Pool(1) as pool:
            shared = manager.list()
            pool.map(shared.append, [1])
            print(list(shared), sys.customised)
`;

describe.each(USERS)("ordinary tools in the sandbox, as %s", (_, user) => {
  const machine = (...args) => machineAs(user, ...args);

  it("have a /tmp of the session's own, in which the home, the workspace and the PATH stay visible", async () => {
    const [other, tools] = [scratch({ "log.txt": "theirs" }), scratch({ "tool.txt": "tool" })];
    const { root, places, open } = machine({ "home/notes.txt": "notes\n" });
    chmodSync(tools, 0o755);
    const mine = `/tmp/${basename(root)}-made`;
    const env = { ...places.env, PATH: `${places.env.PATH}:${tools}` };
    const [first, second] = [await open(NEVER, undefined, { env }), await open(NEVER)];
    expect((await first.run(`echo made > ${mine}`)).code).toBe(0);
    expect((await first.run(`cat ${mine} ~/notes.txt a.txt ${tools}/*`)).output).toBe("made\nnotes\none\ntool");
    expect([existsSync(mine), (await second.run(`cat ${mine}`)).code]).toEqual([false, 1]);
    expect((await first.run(`touch ${tools}/x`)).note).toContain("sandbox.writablePaths");
    expect((await first.run(`cat ${other}/log.txt`)).note).toMatch(/a \/tmp of its own.*sandbox.writablePaths/);

    const folder = /as \/tmp is (\S+),/.exec((await first.read(mine)).reason)[1];
    expect([readdirSync(folder), (await first.read(join(folder, basename(mine)))).verdict]).toEqual([
      expect.arrayContaining([basename(mine)]),
      "allowed",
    ]);
  });

  it("find the user's caches, and add to them only for this project's later sessions", async () => {
    const { root, open, sh } = machine({
      "home/.cargo/registry/crate": "theirs\n",
      "home/.cargo/config.toml": "settings\n",
      "home/.cargo/credentials.toml": "SECRET",
      "home/.cache/pip/wheel": "wheel\n",
      "home/go/pkg/mod/.keep": "",
      "second/a.txt": "",
    });
    const snapshot = () => sh("cd home; grep -r '' .cargo .cache go; ls -A | grep -vx .weft");
    const before = snapshot();
    const folders =
      "$CARGO_HOME/registry $PIP_CACHE_DIR $GOMODCACHE $GOPATH/pkg/sumdb $npm_config_cache $GRADLE_USER_HOME";
    const all = `${folders} $MAVEN_USER_HOME $PNPM_HOME $UV_CACHE_DIR $PRE_COMMIT_HOME $GOCACHE`;
    const show = `cat ~/.cargo/registry/crate ~/.cache/pip/wheel; for d in ${all}; do cat $d/new 2>/dev/null; done; true`;

    const first = await open(NEVER);
    const fill = `for d in ${all}; do mkdir -p $d; printf + > $d/new; done; echo mine > ~/.cargo/registry/crate`;
    expect(await first.run(fill)).toMatchObject({ code: 0, output: "" });
    expect((await first.run("echo x >> ~/.cargo/config.toml")).output).toContain("Read-only file system");
    expect((await first.run("grep -rs SECRET ~ ../tmp")).output).toBe("");
    await first.close();

    const filled = `mine\nwheel\n${"+".repeat(11)}`;
    const reader = await open({ ...NEVER, readOnly: true });
    expect((await reader.run(show)).output).toBe(filled);
    expect((await reader.run(fill.replace("+", "-").replace("mine", "reader"))).code).toBe(0);
    // The second of two sessions at once has them too.
    for (const { run } of [await open(NEVER), await open(NEVER)]) expect((await run(show)).output).toBe(filled);
    const elsewhere = await open(NEVER, undefined, { workspace: join(root, "second") });
    expect((await elsewhere.run(show)).output).toBe("theirs\nwheel\n");
    expect(snapshot()).toBe(before);
  });

  it("see their own processes by their ids, and are told that they see no others", async () => {
    const { run } = await machine().open();
    const script =
      'sleep 60 & until [ "$(ps -o comm= -p $!)" = sleep ]; do :; done; [ "$(pgrep -x sleep)" = $! ] && kill $!';
    const { code, note } = await run(`timeout 30 bash -c '${script}'`);
    expect({ code, note }).toEqual({ code: 0, note: undefined });
    expect((await run("pgrep -f a-server")).note).toContain("action=status");
  });

  it("get SIGTERM and time to clean up when they are stopped, or when their command ends", async () => {
    const { open, text } = machine({
      "project/job.sh": `trap 'sleep 0.1; echo cleaned > $1; exit' TERM; touch $1; echo up; while :; do sleep 0.05; done`,
    });
    const { run, interrupt } = await open();
    await interrupt("bash job.sh stopped; echo more");
    await run("setsid bash job.sh left & until [ -e left ]; do sleep 0.01; done");
    expect([text("project/stopped"), text("project/left")]).toEqual(["cleaned\n", "cleaned\n"]);
    expect((await interrupt("trap '' TERM; echo up; sleep 600")).code).not.toBe(0);
  });

  it("test a project in a read-only session, and leave it as it was", async () => {
    const script =
      "mkdir -p build && echo out > build/x && cat build/x a.txt && echo two > a.txt; cat .env; git add -A";
    const files = { "project/run-tests.sh": script, "project/.env": "SECRET" };
    const { open, sh } = machine(files, "git init -q project");
    const { run } = await open({ readOnly: true, rules: { deny: ["read(.env)"] } });
    for (let times = 0; times < 2; times++) {
      const { output, note } = await run("bash run-tests.sh");
      expect(output).toMatch(/^out\none\n.*Read-only file system/s);
      expect(output).not.toContain("SECRET");
      expect(note).toContain("thrown away: a.txt, build.");
    }
    expect(sh("cd project; ls; cat a.txt")).toBe("a.txt\nrun-tests.sh\none\n");
    expect((await run("echo $PYTEST_ADDOPTS $CARGO_TARGET_DIR")).output).toMatch(
      /cache_dir=.*\/tmp\/pytest.*\/tmp\/target/,
    );
  });
});

describe("ordinary tools in the sandbox", () => {
  const machine = (...args) => machineAs({}, ...args);

  it("keep caches in the weft home where there are no overlays, with the user's settings", async () => {
    const { root, places, open, sh } = machine(
      { "home/.cargo/config.toml": "settings\n", "bin/mount": "#!/bin/sh\nexit 32\n" },
      "chmod +x bin/mount",
    );
    const where = { env: { ...places.env, PATH: `${root}/bin:${places.env.PATH}` } };
    const first = await open(NEVER, undefined, where);
    expect((await first.run("echo new > $CARGO_HOME/new; echo x > $CARGO_HOME/config.toml")).code).toBe(1);
    await first.close();
    const { run, set } = await open(NEVER, undefined, where);
    expect((await run("cat $CARGO_HOME/*")).output).toBe("settings\nnew\n");
    await set({ readOnly: true });
    expect((await run("echo reader > $CARGO_HOME/new")).code).toBe(0);
    await set({ readOnly: false });
    expect((await run("cat $CARGO_HOME/new")).output).toBe("new\n");
    await set({ writablePaths: ["~/.cargo"] });
    await run('test -z "$CARGO_HOME" && touch ~/.cargo/direct');
    expect(sh("ls home/.cargo")).toBe("config.toml\ndirect\n");
  });

  it("remove the caches of a project that has not been opened for a month", async () => {
    const { places, open } = machine();
    const [old, recent] = ["old", "recent"].map((name) => join(places.weftHome, "caches", name));
    for (const store of [old, recent]) mkdirSync(store, { recursive: true });
    utimesSync(old, 0, 0);
    const { run, close } = await open();
    await run("true");
    await close();
    expect([old, recent].map(existsSync)).toEqual([false, true]);
  });

  it("point the JVM at the proxy and Maven at its cache, and reach any loopback address that is listed", async () => {
    const { port, requests } = await outsideServer("127.0.0.2");
    const { places, open } = machine({ "my home/.m2/repository/.keep": "" });
    const userHome = join(places.workspace, "../my home");
    const env = { ...places.env, JAVA_TOOL_OPTIONS: "-Xmx1g" };
    const { run } = await open({ allowedHosts: [`127.0.0.2:${port}`] }, undefined, { env, userHome });
    const { output } = await run(`echo "$JAVA_TOOL_OPTIONS"; curl -sS --noproxy '*' http://127.0.0.2:${port}/`);
    expect(output).toContain(`-Xmx1g -Dmaven.repo.local="${userHome}/.m2/repository" -Dhttp.proxyHost=127.0.0.1`);
    expect(output).toContain("-Dhttps.proxyPort=3128");
    expect(requests).toHaveLength(1);
  });

  it("run Python's multiprocessing, though Unix sockets stay blocked", async () => {
    const { places, open } = machine({
      "project/work.py": MULTIPROCESSING,
      "project/site/sitecustomize.py": "import sys; sys.customised = True",
    });
    const { run } = await open({}, undefined, { env: { ...places.env, PYTHONPATH: join(places.workspace, "site") } });
    expect(await run("python3 work.py")).toMatchObject({ code: 0, output: "[1] True\n[1] True\n" });
    expect((await run("python3 -c 'import socket; socket.socket(socket.AF_UNIX)'")).note).toMatch(
      /blocks Unix sockets.*permissions.allow/,
    );
  });

  it("are not tripped by the placeholder for .weft", async () => {
    const { open } = machine(
      { "project/.gitignore": "*.log\n.*t\n" },
      `cd project; git init -q; git add -A; ${GIT} commit -qm first`,
    );
    const { run } = await open(NEVER);
    const litter = "mkdir -p d; touch d/new x.log";
    for (const [command, left] of [
      ["git clean -fdxq", "a.txt"],
      ["git clean -fdXq", "a.txt d"],
      ["git clean -fxq", "a.txt d"],
      [`${GIT} stash -aq`, "a.txt"],
      [`${GIT} stash save -aq all of it && test -z "$(ls -d d/* 2>&-)" && git stash pop >/dev/null`, "a.txt d x.log"],
    ]) {
      expect(await run(`${litter}; ${command} && echo *`), command).toMatchObject({ code: 0, output: `${left}\n` });
    }
    const archived = await run('tar cf "$TMPDIR/a.tar" . && tar tf "$TMPDIR/a.tar" | grep -c weft');
    expect(archived.output).toBe("0\n");
  });
});
