import { spawnSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CLI, stage, UNGUARDED } from "../../support/command.ts";
import { put, scratch } from "../../support/scratch.ts";

const ANSWERED = { code: 0, stdout: "Done.\n", stderr: "" };

async function warmed() {
  const { weft, home } = await stage({}, { coldStart: true });
  const answers = async () => expect(await weft(["-p", "Go", ...UNGUARDED])).toEqual(ANSWERED);
  await answers();
  const folder = join(home, ".weft/cache");
  const names = readdirSync(folder);
  expect(names).toEqual([`code-command-${process.version}-${process.arch}`]);
  return { answers, file: join(folder, names[0]) };
}

test("a code cache that is cut short, or was made for another build, is replaced", async () => {
  const { answers, file } = await warmed();
  const stamp = readFileSync(file).subarray(0, 64);
  truncateSync(file, 5000);
  await answers();
  expect(statSync(file).size).toBeGreaterThan(5000);
  writeFileSync(file, readFileSync(file).fill("0", 0, 64));
  await answers();
  expect(readFileSync(file).subarray(0, 64)).toEqual(stamp);
});

test("a code cache that others can write is not run", async () => {
  const { answers, file } = await warmed();
  expect(statSync(file).mode & 0o777).toBe(0o600);
  chmodSync(file, 0o666);
  writeFileSync(file, readFileSync(file).fill(0xff, 200));
  await answers();
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("the command makes no home for its cache, and runs where the cache cannot be written", async () => {
  const { weft, home } = await stage({}, { coldStart: true });
  const absent = join(scratch(), "absent");
  expect((await weft(["--version"], { more: { WEFT_HOME: absent } })).code).toBe(0);
  expect(existsSync(absent)).toBe(false);
  put(join(home, ".weft/cache"), "a file");
  expect(await weft(["-p", "Go", ...UNGUARDED])).toEqual(ANSWERED);
});

test.each(["command", "terminal", "rest"])("%s.js is ASCII, and holds only the part of zod that is used", (name) => {
  const script = readFileSync(new URL(`../../../dist/${name}.js`, import.meta.url), "utf8");
  expect(Buffer.byteLength(script)).toBe(script.length);
  expect(script.includes("locales_exports")).toBe(false);
});

test("a task, new or resumed, does not load node:crypto, which is slow to load", async () => {
  const { weft } = await stage({});
  const probe = join(scratch(), "probe.cjs");
  put(probe, 'process.on("exit", () => console.error(process.moduleLoadList.join("\\n")));');
  for (const flags of [[], ["-c"]]) {
    const more = { NODE_OPTIONS: `--require ${probe}` };
    const { stdout, stderr } = await weft([...flags, "-p", "Go", ...UNGUARDED], { more });
    expect(stdout).toBe("Done.\n");
    expect(stderr).toMatch(/^NativeModule http$/m);
    expect(stderr).not.toMatch(/^NativeModule crypto$/m);
  }
});

test("a script of another build is reported, with the remedy", () => {
  const folder = scratch({ "rest.js": "(function () { return {}; })" });
  for (const name of ["cli.cjs", "command.js"]) copyFileSync(join(dirname(CLI), name), join(folder, name));
  const args = [join(folder, "cli.cjs"), "--help"];
  const { status, stderr } = spawnSync(process.execPath, args, { env: { HOME: scratch() }, encoding: "utf8" });
  expect(status).toBe(1);
  expect(stderr).toMatch(/^weft: The command was updated while it was running.*weft -c/);
});
