import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { terminal } from "../../frontends/tui/terminal.ts";
import { CLI, call, stage } from "../../support/command.ts";
import { put, scratch } from "../../support/scratch.ts";

const onLinux = test.runIf(process.platform === "linux");

/** Runs a shell script in which `weft` is the command. It may mount, in a namespace of its own. */
function inShell({ workspace, env }: Awaited<ReturnType<typeof stage>>, script: string) {
  const whole = `weft() { "$0" "${CLI}" "$@" </dev/null; }; ${script}; echo "exit $?" >&2`;
  return promisify(execFile)("unshare", ["-rm", "sh", "-c", whole, process.execPath], { cwd: workspace, env });
}

onLinux("an answer that cannot be written whole is a failure, but a reader may leave early", async () => {
  const world = await stage();
  world.script({ text: "Done." }, ...Array(2).fill({ text: "word ".repeat(40_000) }));
  for (const script of ["weft -p hi >/dev/full", "mkdir d; mount -t tmpfs -o size=8k none d; weft -p hi >d/answer"])
    expect((await inShell(world, script)).stderr).toMatch(/output could not be written \(ENOSPC.*\nexit 1\n$/);
  expect((await inShell(world, '{ weft -p hi; echo "weft $?" >&2; } | head -c 4')).stderr).toMatch(/weft 0\n/);
});

onLinux("a read-only or full home is named as the cause, and an answer that arrived is still given", async () => {
  const world = await stage();
  await world.weft(["-p", "apples"]);
  const readOnly = "mount --bind ~/.weft ~/.weft; mount -o remount,bind,ro ~/.weft; weft -c -p pears";
  expect((await inShell(world, readOnly)).stderr).toMatch(/read-only file system.*--no-session.*\nexit 1\n$/);
  const text = "word ".repeat(40_000);
  world.script({ text });
  const full = await inShell(world, "mount -t tmpfs -o size=64k none ~/.weft/sessions; weft -p pears");
  expect(full.stderr).toMatch(/There is no room.*\nexit 1\n$/);
  expect(full.stdout).toBe(`${text}\n`);
});

test("a prompt that cannot be saved goes back to the editor", async () => {
  const world = await stage();
  put(join(world.home, ".weft/sessions"), "not a folder");
  const weft = terminal(world, ["a long and careful prompt"]);
  await weft.sees(/could not be saved.*› a long and careful prompt/s);
  expect(world.requests).toEqual([]);
});

test("an MCP server that never starts is named, and holds up neither the answer nor the exit", async () => {
  const world = await stage();
  const mcpServers = { stuck: { command: "sleep", args: ["600"], timeout: 600 } };
  put(join(world.home, ".weft/mcp.json"), JSON.stringify({ mcpServers }));
  const stderr = expect.stringContaining('MCP server "stuck" has not started');
  expect(await world.weft(["-p", "hi"])).toEqual({ code: 0, stdout: "Done.\n", stderr });
});

onLinux.each([[[]], [["-p"]]])("closing the window of weft %j leaves no lock, folder or process", async (flags) => {
  const world = await stage({ "a.txt": "" });
  const TMPDIR = scratch();
  const mark = `job-${process.pid}`;
  world.script(
    call("bash", { action: "start", command: `sleep 600; echo ${mark}` }),
    call("bash", { command: "touch began; sleep 600" }),
  );
  const weft = terminal(world, [...flags, "--approval", "never", "go"], { env: { TMPDIR } });
  await expect.poll(() => existsSync(join(world.workspace, "began")), { timeout: 60_000 }).toBe(true);
  weft.hangUp();
  await weft.exited;
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("weft"))).toEqual([]);
  expect(readdirSync(world.workspace).sort()).toEqual([".git", "a.txt", "began"]);
  expect(existsSync(`${world.sessionFiles()[0]}.lock`)).toBe(false);
  await expect(promisify(execFile)("pgrep", ["-f", mark])).rejects.toMatchObject({ code: 1 });
});
