import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, existsSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { points } from "../../../src/app/session/branches.ts";
import { diskFiles } from "../../../src/host/files.ts";
import { calls, runCommand, startAgent } from "../../support/agent.ts";
import { GIT } from "../../support/repository.ts";
import { put, scratch } from "../../support/scratch.ts";
import { treeOf } from "./tree-of.ts";

const bash = (command: string, more = {}) => calls("bash", { command, ...more });
const edit = (path: string, oldText: string, newText: string) => calls("edit", { path, edits: [{ oldText, newText }] });
const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

async function start(files = {}, options = {}, setUp = "") {
  const agent = await startAgent(files, options);
  const { session, workspace, script, home } = agent;
  const env = { PATH: process.env.PATH, HOME: home };
  const sh = (line: string) => execFileSync("bash", ["-ec", line], { cwd: workspace, env, encoding: "utf8" });
  sh(setUp);
  return {
    ...agent,
    sh,
    at: (path: string) => join(workspace, path),
    read: (path: string) => readFileSync(join(workspace, path), "utf8"),
    tree: () => treeOf(workspace),
    type: async (line: string) => (await runCommand(session, line)).text ?? "",
    turn(prompt: string, ...steps) {
      script(...steps);
      return session.send(prompt);
    },
  };
}

describe("what is taken back", () => {
  test("bytes, modes, links, folders and nested repositories, whatever git is told to convert", async () => {
    const files = {
      ".gitattributes": "* text=auto eol=lf ident\n",
      "crlf.txt": "\ufeffone $Id: x$\r\n",
      "bytes.bin": new Uint8Array([0, 255, 13, 10]),
      'odd \n"名".txt': "x",
      "secret/key": "k",
      "swap/inner.txt": "i",
      "nested/code.c": "c",
    };
    const setUp = `git init -q; git init -q nested; mkdir -p empty/deep; ln -s crlf.txt link; chmod 600 secret/key; chmod 710 secret`;
    const { turn, tree, type } = await start(files, {}, setUp);
    const before = tree();
    await turn(
      "wreck it",
      bash("rm -r secret empty odd* swap; ln -s nested swap; rm link; mkdir -p link new/empty; echo x > nested/code.c"),
      bash("chmod 640 bytes.bin; echo y >> crlf.txt; chmod 500 new"),
      calls("write", { path: "made/by/tool.txt", content: "t" }),
    );
    const after = tree();
    expect(await type("/undo")).toMatch(/Put back: .*crlf.txt.*\nRemoved: made\/by\/tool.txt/s);
    expect(tree()).toEqual(before);
    await type("/redo");
    expect(tree()).toEqual(after);
  });

  test("a file that was moved out of an ignored place is the only copy, and stays", async () => {
    const files = { ".gitignore": ".env\ndata/\n", ".env": "one", "data/a/b.csv": "b", "src/c": "c", d: "d" };
    const { turn, type, read, at } = await start(files, {}, "sleep 0.05");
    // With the clock stopped, these files count as old however slow the machine is.
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    await turn(
      "move",
      bash("mv .env settings; mv data/a kept; mv src lib; echo more >> lib/c; mv d d.old; echo new > d"),
      edit("settings", "one", "two"),
    );
    expect(await type("/undo")).toMatch(/does not hold it.*.env, data, kept\/b.csv/);
    expect(["settings", "kept/b.csv", "src/c", "d"].map(read)).toEqual(["one", "b", "c", "d"]);
    expect(["lib", "d.old"].filter((path) => existsSync(at(path)))).toEqual([]);
  });

  test("a tracked file that a new pattern covers", async () => {
    const { turn, type, tree } = await start({ a: "a", "gen/b": "b" }, {}, "git init -q; git add .");
    const before = tree();
    await turn("ignore", bash("printf 'a\\ngen/\\n' > .gitignore; echo x > a"), bash("echo x > gen/b"));
    await type("/undo");
    expect(tree()).toEqual(before);
  });

  test("a command that wrote in an added folder is named, since the history holds only the workspace", async () => {
    const other = scratch();
    const { turn, type } = await start({}, { additionalDirectories: [other] });
    const lasting = [`echo x > ${other}/a`, `cd ${other} && touch b`];
    await turn("go", ...[...lasting, `cp ${other}/a c 2> /dev/null`].map((command) => bash(command)));
    expect(await type("/undo")).toContain(`is not taken back: ${lasting.toSorted().join(", ")}\n`);
  });

  test("a command that staged or branched is named, and one that only read or changed files is not", async () => {
    const { turn, type } = await start({ a: "a" }, {}, `git init -q; git add .; ${GIT} commit -qm one`);
    const lasting = ["git -C . mv a b", "git branch side"];
    await turn("go", ...[...lasting, "git branch > list", "git checkout -- b"].map((command) => bash(command)));
    expect(await type("/undo")).toContain(`is not taken back: ${lasting.join(", ")}\n`);
  });

  test("git's index, refs and stash are not touched, and a commit is said to stay", async () => {
    const setUp = `git init -q; git add .; ${GIT} commit -qm one; echo s > a; ${GIT} stash -q; echo staged > a; git add a`;
    const { turn, type, at, read, lastText } = await start({ a: "a" }, {}, setUp);
    const own = treeOf(at(".git"));
    await turn("change", bash("echo new > a"));
    await type("/undo");
    expect([read("a"), treeOf(at(".git"))]).toEqual(["staged\n", own]);
    await turn("commit", bash(`${GIT} commit -qm two`));
    expect(await type("/undo")).toMatch(/Stays changed.*: \.git$/m);
    await turn("next");
    expect(lastText()).toContain('still hold changes from the part that is gone: ".git"');
  });

  test("an ignored file only if git tracks it or a file tool touched it, and a change of the rules deletes nothing", async () => {
    const files = {
      ".gitignore": "lib/\n*.env\n",
      "lib/kept.js": "k",
      "lib/built.js": "b",
      "a.env": "a",
      "b.env": "b",
    };
    const { turn, type, tree } = await start(files, {}, "git init -q; git add -f lib/kept.js");
    const before = tree();
    await turn("go", edit("a.env", "a", "A"), bash("echo more | tee -a a.env lib/*"), bash("rm .gitignore"));
    expect(await type("/undo")).toMatch(/history does not hold it.*lib\/built.js/);
    expect(tree()).toEqual({ ...before, "lib/built.js": `${before["lib/built.js"]}more\n` });
  });

  test("what hooks and a template's command change goes with their prompt", async () => {
    const mark = (name: string) => `${name}() { appendFileSync(new URL("../../${name}.txt", import.meta.url), "x"); }`;
    const hooks = ["beforeTurn", "beforeCall", "afterCall", "beforeStop"].map(mark).join(",");
    const files = {
      ".weft/extensions/kit.mjs": `import { appendFileSync } from "node:fs"; export default { apiVersion: 1, ${hooks} };`,
      ".claude/commands/mark.md": "Here: !`touch marked`",
    };
    const { session, script, turn, type, tree } = await start(files, { trust: true });
    await turn("first");
    const before = tree();
    script(calls("read", { path: "marked" }));
    const { send } = await runCommand(session, "/mark");
    await session.send(send.input, send);
    const after = tree();
    expect(Object.keys(after)).toEqual(expect.arrayContaining(["marked", "beforeCall.txt", "afterCall.txt"]));
    await type("/undo");
    expect(tree()).toEqual(before);
    await type("/redo");
    expect(tree()).toEqual(after);
  });

  test("a !command that changed a file is a step of its own", async () => {
    const { session, turn, type, tree } = await start();
    await turn("make", bash("touch made"));
    await type("!touch typed");
    await type("!sh -c 'exit $((0))'");
    expect((await runCommand(session, "/undo")).draft).toBe("!touch typed");
    expect(Object.keys(tree())).toEqual(["made"]);
  });

  test("a template's prompt comes back as it was typed", async () => {
    const { session, turn } = await start({ ".claude/commands/fix.md": "Fix this, test first: $ARGUMENTS" });
    const { send } = await runCommand(session, "/fix the till");
    await session.send(send.input, send);
    await turn("thanks");
    expect((await runCommand(session, "/undo")).draft).toBe("thanks");
    expect((await runCommand(session, "/undo")).draft).toBe("/fix the till");
  });

  test("with no git, a file tool's changes, and the commands are named", async () => {
    const env = { PATH: scratch(), HOME: scratch(), WEFT_LOCAL_SERVERS: "" };
    for (const name of ["bash", "sh"]) symlinkSync(`/bin/${name}`, join(env.PATH, name));
    const { turn, type, read, events } = await start({ a: "one" }, { env });
    await turn("go", edit("a", "one", "two"), bash("echo x > b"));
    expect(JSON.stringify(events)).toContain("cannot be undone, since git is not installed");
    expect(await type("/undo")).toContain("what these commands did is not taken back: echo x > b");
    expect([read("a"), read("b")]).toEqual(["one", "x\n"]);
  });

  test("nothing is stored for reads and commands that only read, or for a session that is not saved", async () => {
    const { turn, home, open, script } = await start({ a: "one" });
    const unsaved = await open({ save: false });
    script(bash("touch b"));
    await unsaved.send("go");
    expect(existsSync(join(home, ".weft/history"))).toBe(false);
    await turn("look", calls("read", { path: "a" }), bash("ls | head -1"));
    expect(JSON.stringify([...(await open({ resume: true })).log.entries()])).not.toContain('"snapshot"');
  });
});

describe("the user's own changes", () => {
  test("are spared between calls, merged where that is clean, and overwritten only by force", async () => {
    const { turn, type, at, read, lastText } = await start({ clean: LINES, clash: LINES });
    await turn("go", bash("sed -i s/1/one/ clean clash"), () => {
      put(at("mine"), "mine");
      return bash("touch theirs");
    });
    appendFileSync(at("clean"), "mine\n");
    put(at("clash"), "uno\n");
    expect(await type("/undo")).toMatch(
      /Removed: theirs\nMerged with later changes: clean\nStays changed.*merged: clash/,
    );
    expect(["mine", "clean", "clash"].map(read)).toEqual(["mine", `${LINES}mine\n`, "uno\n"]);
    await type("/redo");
    await type("/undo force");
    expect(read("clash")).toBe(LINES);
    await type("/redo");
    expect(read("clash")).toBe("uno\n");
    await type("/undo");
    await turn("next");
    expect(lastText()).toMatch(/still hold changes.*"clash"/);
  });

  test("come back with /undo after a forced /redo", async () => {
    const { turn, type, at, read } = await start({ a: "old\n" });
    await turn("go", bash("echo new > a"));
    await type("/undo");
    put(at("a"), "mine\n");
    await type("/redo force");
    expect(read("a")).toBe("new\n");
    await type("/undo");
    expect(read("a")).toBe("mine\n");
  });

  test("keep their folder, and no file is written through their link", async () => {
    const outside = scratch();
    const { turn, type, at, sh, tree } = await start({ "old/a": "a" });
    await turn("go", bash("mkdir new; touch new/a; rm old/a"));
    put(at("new/mine"), "mine");
    sh(`rmdir old; ln -s ${outside} old`);
    expect(await type("/undo force")).toContain("something else is in its way: old/a");
    expect([Object.keys(tree()), treeOf(outside)]).toEqual([["new", "new/mine", "old"], {}]);
  });

  test("cannot be told from a background command's, so those stay unless forced", async () => {
    const { turn, type, at, read } = await start({ a: "one" });
    await turn(
      "serve",
      bash("until [ -e go ]; do sleep 0.02; done; touch late", { action: "start" }),
      edit("a", "one", "two"),
    );
    put(at("go"), "");
    await expect.poll(() => existsSync(at("late"))).toBe(true);
    await turn("other");
    expect(await type("/undo")).not.toContain("late");
    expect(await type("/undo")).toMatch(/Put back: a\nStays changed.*background.*: go, late/);
    await type("/redo");
    await type("/undo force");
    expect([read("a"), existsSync(at("late"))]).toEqual(["one", false]);
  });
});

describe("the commands", () => {
  test("/undo shows its plan, and takes files, conversation, both or nothing", async () => {
    const { session, turn, type, read, lastText } = await start({ a: "one" });
    const asked = [];
    let pick = "";
    session.configure({
      async ask(inquiry) {
        asked.push(inquiry);
        const index = inquiry.choices.findIndex(({ label }) => label === pick);
        return index < 0 ? "declined" : { chosen: [index], text: "" };
      },
    });
    await turn("quince", edit("a", "one", "two"));
    expect([await type("/undo"), read("a")]).toEqual(["Nothing was undone.", "two"]);
    expect(asked).toMatchObject([{ title: 'Undo "quince"?', detail: "Put back: a" }]);

    pick = "Only the files";
    await type("/undo");
    expect(read("a")).toBe("one");
    await type("/redo");
    expect(read("a")).toBe("two");
    await type("/undo");
    await turn("pear", edit("a", "one", "three"));
    expect(lastText()).toMatch(/quince.*took back the changes to these files: "a"/s);

    pick = "Only the conversation";
    await type("/undo");
    await type("/undo both");
    await turn("plum");
    expect(read("a")).toBe("three");
    expect(lastText()).not.toMatch(/pear|quince/);
    expect(lastText()).toMatch(/still hold changes.*"a"/);
    expect(await type("/redo")).toMatch(/^There is nothing to redo/);
    await expect(type("/undo file")).rejects.toThrow('not "file"');
  });

  test("an undo that fails changes nothing, and can be tried again", async () => {
    let broken = false;
    const files = {
      ...diskFiles,
      write: (path, ...rest) =>
        broken && path.endsWith("zebra") ? Promise.reject(new Error("No room")) : diskFiles.write(path, ...rest),
    };
    const { turn, type, tree } = await start({ a: "a", zebra: "z" }, { files });
    const before = tree();
    await turn("go", bash("echo 1 | tee a zebra; mkdir new; touch new/file"));
    const after = tree();
    broken = true;
    await expect(type("/undo")).rejects.toThrow("No room. Nothing was changed");
    expect(tree()).toEqual(after);
    broken = false;
    await type("/undo");
    expect(tree()).toEqual(before);
  });

  test("/tree takes the files to another branch and back", async () => {
    const { session, turn, type, tree } = await start({ a: "one" });
    const goTo = async (words: string) =>
      type((await runCommand(session, "/tree")).choose.options.find(({ label }) => label.includes(words)).command);
    await turn("left", bash("mv a left"), "Went left.");
    const left = tree();
    await type("/undo");
    await turn("right", edit("a", "one", "two"), bash("mkdir right; chmod 600 a"), "Went right.");
    const right = tree();
    await goTo("Went left.");
    expect(tree()).toEqual(left);
    await goTo("Went right.");
    expect(tree()).toEqual(right);
    await type("/redo");
    expect(tree()).toEqual(left);
  });

  test("/tree shows no fork where a move was taken back", async () => {
    const { session, turn, type } = await start();
    await turn("one");
    await turn("two");
    await type("/undo");
    await type("/redo");
    await type("/undo");
    expect(points(session.log).map(({ depth }) => depth)).toEqual([0, 0, 0, 0]);
  });

  test("money spent stays counted, after a resume too", async () => {
    const { session, turn, type, open } = await start();
    await turn("one");
    await turn("two");
    const { usage } = session.view.tally;
    await type("/undo");
    await session.close();
    expect(usage.totalTokens).toBeGreaterThan(0);
    expect((await open({ resume: true })).view.tally.usage).toEqual(usage);
  });

  test("they work on a copy and after a rename, and leave the original alone", async () => {
    const { session, turn, workspace, open, tree } = await start({ a: "one", b: "b" });
    const before = tree();
    await turn("go", edit("a", "one", "two"), bash("rm b"));
    const after = tree();
    await session.close();
    const [copy, renamed] = ["copy", "renamed"].map((name) => join(scratch(), name));
    cpSync(workspace, copy, { recursive: true });
    await runCommand(await open({ fork: session.id }, { workspace: copy }), "/undo");
    expect([treeOf(copy), tree()]).toEqual([before, after]);
    renameSync(workspace, renamed);
    await runCommand(await open({ resume: session.id }, { workspace: renamed }), "/undo");
    expect(treeOf(renamed)).toEqual(before);
  });

  test("a read-only session changes no file, and does not move", async () => {
    const { session, turn, open, read } = await start({ a: "one" });
    await turn("go", edit("a", "one", "two"));
    await session.close();
    await expect(runCommand(await open({ resume: true }, { readOnly: true }), "/undo")).rejects.toThrow("read-only");
    expect(read("a")).toBe("two");
  });
});

test("a command that would destroy what the history does not hold asks first", async () => {
  const files = {
    ".gitignore": "*.env\nout/\n",
    "a.env": "a",
    "out/x.js": "x",
    "big.bin": new Uint8Array(17 << 20),
    held: "h",
  };
  const reasons: string[] = [];
  function approve({ reason }) {
    reasons.push(reason);
    return { allow: reason.includes("destroys") ? "no" : "once" };
  }
  const { turn } = await start(files, { approval: "risky", approve }, "ln -s a.env link");
  const lostBy = async (command: string) => {
    await turn("go", bash(command));
    return /destroys (.*), which \/undo/.exec(reasons.splice(0).join())?.[1];
  };
  const asked = {
    "rm a.env": "a.env",
    "cd out && echo > x.js": "out/x.js",
    "rm -f big.bin": "big.bin",
    "sed -i s/a/b/ *.env": "a.env",
    "cp held link": "a.env",
    "touch x.js; mv x.js out/": "out/x.js",
    "echo | tee a.env": "a.env",
  };
  for (const [command, lost] of Object.entries(asked))
    expect([command, await lostBy(command)]).toEqual([command, lost]);
  for (const command of [
    "echo >> a.env",
    "cp held out",
    "rm link held",
    "echo 1 > new.env",
    "echo 2 > new.env",
    "rm -f none.env",
  ])
    expect([command, await lostBy(command)]).toEqual([command, undefined]);
});
