import { execFileSync } from "node:child_process";
import { readFileSync, watch } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { callsOf } from "../../../src/model/messages.ts";
import { count } from "../../support/agent.ts";
import { stage, UNGUARDED } from "../../support/command.ts";
import { chatStream, type Script } from "../../support/servers/chat.ts";
import { FILES, isWhole, longTask } from "./long-task.ts";

const KILLS = Number(process.env.KILLS ?? 24);
const MOMENTS = ["start", "stream", "tools", "file", "summary", "checkpoint"] as const;
const SUMMARY = "## Goal\nMark every file.\n## Next steps\n- go on";
const TASK = "Mark every file, and never stop.";

/** The kill comes when `passes` such moments have gone by, and `share` of the way through the next. */
const points = fc
  .sample(fc.noBias(fc.record({ passes: fc.nat(5), percent: fc.nat(100), prompts: fc.boolean() })), KILLS)
  .map(({ percent, ...rest }, n) => ({ ...rest, share: percent / 100, moment: MOMENTS[n % MOMENTS.length] }));

/** The first part of a reply's stream, and then silence. */
function partly({ text, calls = [] }: Script, share: number, sent: () => void): Script {
  const deltas = calls.map(({ id, name, arguments: args }, index) => ({
    tool_calls: [{ index, id, function: { name, arguments: JSON.stringify(args) } }],
  }));
  const stream = chatStream([{ content: text }, ...deltas]);
  return {
    raw: (response) =>
      void response
        .writeHead(200, { "content-type": "text/event-stream" })
        .write(stream.slice(0, stream.length * share), sent),
  };
}

test(`killed ${KILLS} times in a long task, it resumes each time, and loses and repeats nothing`, {
  timeout: 60_000 + KILLS * 20_000,
}, async () => {
  const task = longTask();
  let point: (typeof points)[number] | undefined;
  let kill = () => {};
  let startedAt = 0;
  let startMs = 0;

  const isDue = (moment: string) => point?.moment === moment && point.passes-- === 0;
  const killWithin = (ms: number) => void setTimeout(kill, ms * (point?.share ?? 0));

  const { home, workspace, env, requests, script, start, weft, read, sessionFiles } = await stage(FILES, {
    window: 20_000,
    summary() {
      if (point?.moment === "summary") return partly({ text: SUMMARY }, point.share, kill);
      if (point?.moment === "checkpoint") killWithin(15);
      return { text: SUMMARY };
    },
  });
  const git = (...args: string[]) => execFileSync("git", args, { cwd: workspace, env, encoding: "utf8" });

  let finished = false;
  script(function step() {
    if (finished) return { text: "Done." };
    script(step);
    startMs ||= performance.now() - startedAt;
    const reply = task.next();
    if (isDue("stream")) return partly(reply, point?.share ?? 0, kill);
    if (isDue("tools")) killWithin(40);
    return reply;
  });

  // A file is being replaced when its draft appears, wherever that is kept.
  for (const folder of ["", "src", ".git"]) {
    const watcher = watch(join(workspace, folder), (_, name) => name?.startsWith(".weft-") && isDue("file") && kill());
    onTestFinished(() => watcher.close());
  }

  startedAt = performance.now();
  await weft(["-p", TASK, "--max-steps", "1", ...UNGUARDED]);
  const [file = ""] = sessionFiles();
  let saved = readFileSync(file);
  const announced: string[] = [];

  for (point of points) {
    const where = `at ${JSON.stringify(point)}`;
    const { child, done } = start(["-c", "-p", ...(point.prompts ? ["Go on."] : []), "--output", "json", ...UNGUARDED]);
    kill = () => void child.kill("SIGKILL");
    if (point.moment === "start") killWithin(startMs);
    const { stdout, stderr } = await done;
    expect(child.signalCode, `${where}: ${stderr}${stdout.slice(-500)}`).toBe("SIGKILL");

    const events = stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    announced.push(...events.filter(({ type }) => ["prompt", "reply", "tool-end"].includes(type)).map(({ id }) => id));
    const now = readFileSync(file);
    expect(now.subarray(0, saved.length).equals(saved), `${where}: the log only grows`).toBe(true);
    saved = now;
    const wouldBeAdded = git("ls-files", "--others", "--exclude-standard").trim().split("\n");
    expect(
      wouldBeAdded.filter((path) => !isWhole(path, read(path))),
      where,
    ).toEqual([]);
  }

  [point, finished] = [undefined, true];
  expect(await weft(["-c", "-p", ...UNGUARDED])).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(requests.flatMap(({ refused }) => refused ?? [])).toEqual([]);
  expect(requests.filter(({ summary, text }) => !summary && !text.includes(TASK))).toHaveLength(0);
  expect(sessionFiles()).toEqual([file]);

  const log = fileStore(join(home, ".weft")).peek(file);
  const branch = [...log.history()];
  expect(branch).toHaveLength([...log.entries()].length);
  const ids = new Set(branch.map(({ id }) => id));
  expect(announced.filter((id) => !ids.has(id))).toEqual([]);

  const messages = branch.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const asked = messages.flatMap((message) => (message.role === "assistant" ? callsOf(message) : []));
  const results = messages.filter((message) => message.role === "toolResult");
  expect(results.map(({ toolCallId }) => toolCallId).sort()).toEqual(asked.map(({ id }) => id).sort());
  const interrupted = results.filter(({ details }) => details?.rejected === "interrupted");
  expect(results.filter(({ isError }) => isError)).toEqual(interrupted);
  for (const [id, paths] of task.marks) {
    const result = results.find(({ toolCallId }) => toolCallId === id);
    const allowed = !result ? [0] : result.isError ? [0, 1] : [1];
    for (const path of paths) expect(allowed, `${id} in ${path}`).toContain(count(read(path), `// ${id}\n`));
  }

  expect(interrupted.length).toBeGreaterThan(0);
  expect(branch.some((entry) => entry.type === "compaction")).toBe(true);
  expect(branch.some((entry) => entry.type === "custom" && entry.data.kind === "fold")).toBe(true);
});
