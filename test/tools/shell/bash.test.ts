import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { shellLaunch } from "../../../src/host/process/shell.ts";
import { printable } from "../../../src/text/printable.ts";
import { liveText } from "../../../src/tools/shell/tidy.ts";
import { writeProgram } from "../../support/program.ts";
import { scratch } from "../../support/scratch.ts";
import { toolbox } from "../toolbox.ts";

const run = async (command, context = {}) => (await toolbox()).call("bash", { command }, context);
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const node = (script) => `"${process.execPath}" -e '${script}'`;

async function expectEnded(pid) {
  await eventually(async () => expect((await run(`ps -o stat= -p ${pid} | grep -v Z`)).text).toBe("[Exit code 1]"));
}

describe("a command", () => {
  test("of several lines does not read as one command in its title", async () => {
    expect((await toolbox()).intent("bash", { command: "echo a\nrm b\n" }).title).toBe("$ echo a ↵ rm b");
  });

  test("gives both streams in order, and fails with its exit code", async () => {
    const result = await run("echo a; echo b >&2; echo c; exit 3");
    expect(result).toMatchObject({ text: "a\nb\nc\n[Exit code 3]", isError: true, details: { exitCode: 3 } });
  });

  test("can write to /dev/stderr and /dev/stdout", async () => {
    expect((await run("echo a > /dev/stderr; echo b | tee /dev/stdout")).text).toBe("a\nb\nb");
  });

  test("that kills its own group is reported as killed", async () => {
    expect(await run("kill -s KILL 0")).toMatchObject({ text: "[Killed by SIGKILL]", details: { exitCode: null } });
  });

  test("ends when the program that started it is killed", async () => {
    const script = join(scratch(), "owner.mjs");
    const contents = `import { startChild } from "./src/host/process/child.ts";
      const launch = { program: "/bin/sh", args: ["-c", "echo $$; exec sleep 600"], env: process.env };
      startChild(launch, { cwd: ".", stdin: false, onData: (bytes) => process.stdout.write(bytes) });`;
    writeProgram(script, contents);
    const owner = spawn(process.execPath, [script]);
    const [pid] = await once(owner.stdout, "data");
    owner.kill("SIGKILL");
    await expectEnded(Number(pid));
  });

  test("of 140 KB runs whole, with no argument that Git's bash would cut", async () => {
    const command = `wc -l <<'END'\n${"insert into \"crates\" values ('😀$1');\n".repeat(4000)}END\nenv | grep -c WEFT_COMMAND`;
    expect((await run(command)).text).toMatch(/^ *4000\n0\n\[Exit code 1\]$/);
    expect(shellLaunch(command, process.env).args.join(" ").length).toBeLessThan(8000);
    expect((await run(`: ${"x".repeat(600_000)}`)).text).toContain("too long");
  });

  test("opens no editor of the user's, and still uses one that it names itself", async () => {
    const opens = "touch opened; :";
    const root = scratch();
    const env = { PATH: process.env.PATH, HOME: root, VISUAL: opens, KUBE_EDITOR: opens, GIT_SEQUENCE_EDITOR: opens };
    const { call } = await toolbox({}, { places: { workspace: root, userHome: root, env } });
    const command = `git init -q; git config user.name a; git config user.email a@b; git config sequence.editor '${opens}'
      git commit -q --allow-empty -m one; rebase="rebase -q -i --root"
      git $rebase; git -c sequence.editor='echo mine; :' $rebase; GIT_EDITOR='echo also; :' git $rebase
      $VISUAL; $EDITOR; $KUBE_EDITOR; ls`;
    expect((await call("bash", { command })).text).toBe("mine\nalso");
  });

  test("has empty input and no pager", async () => {
    expect((await run("cat; echo $GIT_PAGER")).text).toBe("cat");
  });

  test.each(["sleep 600 &", "while :; do echo tick; sleep 0.05; done &"])(
    "returns though `%s` holds its output, which then ends with the session",
    async (command) => {
      const { call, processes } = await toolbox();
      const { text } = await call("bash", { command: `${command} echo pid=$!` });
      expect(text).toContain("background process p1");
      expect(processes.snapshots()).toMatchObject([{ id: "p1", status: "running" }]);
      await processes.close();
      await expectEnded(/pid=(\d+)/.exec(text)[1]);
    },
  );

  test("returns though a process in a session of its own holds its output", async () => {
    const script =
      'const c = child_process.spawn("sleep", ["600"], { detached: true, stdio: "inherit" }); c.unref(); console.log("pid=" + c.pid)';
    const { text } = await run(node(script));
    process.kill(Number(/pid=(\d+)/.exec(text)[1]));
    expect(text).toContain("still running");
  });

  test("a silent process that it left behind ends with the session", async () => {
    const { call, processes } = await toolbox();
    const { text } = await call("bash", { command: "sleep 600 >/dev/null 2>&1 & echo $!" });
    await processes.close();
    await expectEnded(Number.parseInt(text, 10));
  });

  test("is killed with its children on cancel, even if it ignores the request", async () => {
    const cancel = new AbortController();
    const context = { signal: cancel.signal, onOutput: () => cancel.abort() };
    const result = await run("trap '' TERM; sleep 600 & echo $!; wait", context);
    expect(result).toMatchObject({ isError: true, details: { exitCode: null } });
    expect(result.text).toContain("[Interrupted]");
    await expectEnded(Number.parseInt(result.text, 10));
  });

  test("is stopped at its timeout", async () => {
    const { call } = await toolbox();
    expect((await call("bash", { command: "sleep 600", timeout: 0.05 })).text).toContain("Stopped after 0.05 s");
    expect((await call("bash", { command: "sleep 0.05; echo ok", timeout: 1e12 })).text).toBe("ok");
  });

  test("goes through the wrapper, whose note is appended", async () => {
    const seen = [];
    const wrap = async (launch, options) => {
      seen.push(options);
      return {
        ...launch,
        env: { ...launch.env, MARK: "wrapped" },
        finish: (code, output) => `note ${code} ${output.trim()}`,
      };
    };
    const { call, intent } = await toolbox({}, { wrap });
    const input = { command: "echo $MARK", unsandboxed: true };
    expect(intent("bash", input)).toMatchObject({ kind: "execute", ...input });
    expect((await call("bash", input)).text).toBe("wrapped\nnote 0 wrapped");
    await call("bash", { command: "true", action: "start" });
    expect(seen).toMatchObject([
      { ...input, background: false },
      { unsandboxed: false, background: true },
    ]);
  });
});

describe("output", () => {
  test("that is huge keeps its ends, and its first 50 MB are saved", async () => {
    const { call, saved } = await toolbox();
    let streamed = 0;
    const command = "echo first; yes 'a line' | head -c 100000000; echo; echo last";
    const { text, details } = await call("bash", { command }, { onOutput: (piece) => (streamed += piece.length) });
    expect(text).toMatch(/^first\na line\n\[the line above repeats.*recall id=c1 gives the first 50 MB.*last$/s);
    expect(text.length).toBeLessThan(500);
    expect(saved[details.fullOutput].length).toBe(50 * 1024 * 1024);
    expect(streamed).toBeLessThan(50_000_000);
  });

  test("that is long fits the room, and counts the lines left out", async () => {
    const { call, saved } = await toolbox();
    const { text, details } = await call("bash", { command: "seq 5000" }, { roomTokens: 1000 });
    const [, before, gap, after] = /(\d+)\n\[… ([\d,]+) lines left out.*\]\n(\d+)/.exec(text);
    expect(Number(gap.replace(",", ""))).toBe(after - before - 1);
    expect(estimateTokens(text)).toBeLessThanOrEqual(1000);
    expect(String(saved[details.fullOutput]).split("\n")).toHaveLength(5001);
  });

  test.each([200_000, 2_000_000])("of one line of %i characters is cut inside it, never in an emoji", async (size) => {
    const blobs = {
      stream() {
        throw new Error("disk full");
      },
    };
    const { text } = await run(node(`console.log("<" + "😀".repeat(${size / 4}) + ">")`), { blobs });
    expect(text).toMatch(/^<(😀)+\n\[….*could not be saved \(disk full\) …\]\n(😀)+>$/u);
    expect(Buffer.byteLength(text)).toBeLessThan(52_000);
  });

  test("loses its escapes and overwritten progress", async () => {
    const plain = await run("printf '\\033]133;A\\007\\033[31mred\\033[0m\\r\\n'");
    expect(plain).toMatchObject({ text: "red", details: { exitCode: 0 } });
    expect(plain.details.fullOutput).toBeUndefined();
    expect((await run("printf '1%%\\r50%%\\r100%%\\ndone\\n'")).text).toMatch(/^100%\ndone\n\[.*recall id=c1/);
  });

  test("that is binary becomes a note, and the text around it stays", async () => {
    const noise = Uint8Array.from(fc.sample(fc.noBias(fc.nat(255)), 4096));
    const { call } = await toolbox({ noise });
    const { text } = await call("bash", { command: "echo before; cat noise; echo; echo after" });
    expect(text).toMatch(/^before\n\[binary data, not shown\]\n.*after\n/s);
    expect(text.length).toBeLessThan(300);
  });

  test("keeps a character that arrives in two parts, and legacy text", async () => {
    let live = "";
    const { text } = await run("printf '\\344\\270'; sleep 0.1; printf '\\255'", {
      onOutput: (piece) => (live += piece),
    });
    expect([text, live]).toEqual(["中", "中"]);
    expect((await run("printf '\\326\\320\\316\\304\\n'")).text).toBe("中文\n[Encoding guessed: gb18030]");
  });

  test("streams the same printable text however it is chunked", () => {
    const piece = fc.constantFrom(
      "a",
      "中",
      "😀",
      "\n",
      "\r",
      "\x1b",
      "[",
      "]",
      "31",
      "m",
      "\x07",
      "\\",
      "\x9b",
      "\x9c",
      "\x90",
      " ",
      "P",
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 40, size: "max" }), fc.infiniteStream(fc.nat(4)), (pieces, sizes) => {
        const whole = `${pieces.join("")}.\n`;
        const toText = liveText();
        let text = "";
        for (let rest = Buffer.from(whole); rest.length; ) {
          const size = sizes.next().value + 1;
          text += toText(rest.subarray(0, size));
          rest = rest.subarray(size);
        }
        expect(text).toBe(printable(whole.replace(/\r\n?/g, "\n")));
      }),
    );
  });
});

describe("a background process", () => {
  test("starts, takes input, gives each line of output once, and stops", async () => {
    const { call, intent, processes } = await toolbox();
    const started = await call("bash", { action: "start", command: 'while read line; do echo "got $line"; done' });
    expect(started.text).toContain("id=p1 running");
    const write = { action: "write", id: "p1", command: "hello" };
    expect(intent("bash", write)).toMatchObject({ kind: "execute", command: "hello" });
    expect(intent("bash", { action: "logs", id: "p1" }).kind).toBe("think");
    let seen = (await call("bash", write)).text;
    await eventually(() => expect(processes.snapshots()[0].lastOutput).toBe("got hello"));
    seen += (await call("bash", { action: "logs", id: 1 })).text;
    expect(seen.match(/got hello/g)).toHaveLength(1);
    await call("bash", { action: "stop", id: "p1" });
    expect((await call("bash", { action: "status" })).text).toContain("id=p1 stopped");
    expect((await call("bash", write)).text).toContain("takes no input");
    expect((await call("bash", { action: "logs", id: "p9" })).text).toContain("Known ids: p1");
  });

  test("does not run the user's .bashrc, and may say its last words when stopped", async () => {
    const { call, processes } = await toolbox({ ".bashrc": "export KEY=secret" });
    const command = "trap 'echo farewell; exit' TERM; echo key=$KEY; while :; do sleep 0.05; done";
    await call("bash", { action: "start", command });
    await eventually(() => expect(processes.snapshots()[0].lastOutput).toBe("key="));
    expect((await call("bash", { action: "stop", id: "p1" })).text).toMatch(/\nfarewell$/);
  });

  test("that exits reports its code", async () => {
    const { call, processes } = await toolbox();
    await call("bash", { action: "start", command: "exit 7" });
    await eventually(() => expect(processes.snapshots()).toMatchObject([{ status: "exited", exitCode: 7 }]));
  });
});

test("a command runs in the folder that the model names, or not at all", async () => {
  const { call, intent } = await toolbox({ "it's $here/inner": "" });
  expect((await call("bash", { command: "ls", workdir: "it's $here" })).text).toBe("inner");
  const lost = await call("bash", { command: "true; echo ran", cwd: "absent" });
  expect([lost.isError, lost.text.split("\n").includes("ran")]).toEqual([true, false]);
  expect(intent("bash", { command: "ls", workdir: "." }).command).toBe("ls");
});

test("an empty text stands for a choice or a number that is left out", async () => {
  const { call } = await toolbox();
  expect((await call("bash", { command: "echo hi", action: "", id: "", timeout: "" })).text).toBe("hi");
});
