import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { scratch } from "../../support/scratch.ts";
import { HEADER, jsonl, record, words } from "./drafts.ts";

/** A saved session, and a program that opens it as `log` and then runs `body`. */
function withProgram(body: string) {
  const home = scratch({ "session.jsonl": jsonl([HEADER, record("a", null)]) });
  const [file, program] = [join(home, "session.jsonl"), join(home, "program.mjs")];
  const contents = `
    import { fileStore } from "../../../src/host/sessions/store.ts";
    import { said } from "./drafts.ts";
    const log = fileStore(${JSON.stringify(home)}).open(${JSON.stringify(file)});
    ${body}`;
  buildSync({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    platform: "node",
    format: "esm",
    outfile: program,
  });
  return { store: fileStore(home), file, program };
}

async function heldByAnother() {
  const { store, file, program } = withProgram(
    'log.append(said("theirs")); console.log("open"); process.stdin.resume();',
  );
  const child = spawn(process.execPath, [program]);
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  const kill = () => child.kill("SIGKILL") && once(child, "exit");
  return { store, file, kill };
}

test("a session that another process writes is forked, and is free as soon as that process is killed", async () => {
  const { store, file, kill } = await heldByAnother();
  const second = store.open(file);
  second.close();
  expect(second.warnings).toEqual([expect.stringMatching(/in use.*fork/)]);
  await kill();
  const third = store.open(file);
  third.close();
  expect([third.file, third.warnings, words(third.recent())]).toEqual([file, [], ["a", "theirs"]]);
});

test("a dead owner's pid in a living process frees the lock on Linux, and forks elsewhere", async () => {
  const { store, file, kill } = await heldByAnother();
  await kill();
  const [claim = ""] = readdirSync(`${file}.lock`);
  renameSync(join(`${file}.lock`, claim), join(`${file}.lock`, claim.replace(/-\d+-/, `-${process.ppid}-`)));
  const log = store.open(file);
  log.close();
  expect(log.file === file).toBe(process.platform === "linux");
});

test("an append that runs out of room throws, and leaves the file and the leaf as they were", () => {
  const { store, file, program } = withProgram(`
    try { log.append(said("x".repeat(100_000))); } catch (error) { console.log(error.message); }
    log.append(said("small"));`);
  const output = execFileSync("sh", ["-c", 'ulimit -f 16 && exec "$0" "$1"', process.execPath, program], {
    encoding: "utf8",
  });
  expect(output).toMatch(/could not be saved.*no room/);
  const log = store.peek(file);
  expect([words(log.recent()), log.warnings]).toEqual([["a", "small"], []]);
});
