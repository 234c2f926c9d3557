import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LOG_BYTES, outputLog } from "../../../src/host/process/output-log.ts";
import { activeBranch } from "../../../src/log/store.ts";
import { eventsOf } from "../../../src/loop/events.ts";
import { UsageError } from "../../../src/parse/parse.ts";
import { calls, count, runCommand, startAgent } from "../../support/agent.ts";

const WAIT = "until [ -e go ]; do sleep 0.02; done";
const until = (value: () => unknown) => expect.poll(value, { timeout: 60_000 });

async function start(options = {}) {
  const agent = await startAgent({}, options);
  const { processes } = agent.session.runtime;
  const notices = () => agent.events.filter((event) => event.type === "notice");
  return {
    ...agent,
    notices,
    /** Lets the command end, and waits until that is shown. */
    async release() {
      writeFileSync(join(agent.workspace, "go"), "");
      await until(() => notices().length).toBeGreaterThan(0);
    },
    async move() {
      await until(() => processes.foreground.size).toBe(1);
      for (const move of processes.foreground) move();
    },
  };
}

test("an end is shown at once, and told once at the next step, with its last lines as data and no key", async () => {
  const key = "sk-0123456789abcdef0123";
  const agent = await start({ env: { PATH: process.env.PATH, HOME: "/nonexistent", OPENAI_API_KEY: key } });
  writeFileSync(join(agent.workspace, "key"), key);
  const note = calls("note", { text: "waiting" });
  agent.script(
    calls("bash", { action: "start", command: `${WAIT}; seq 100; cat key; exit 3` }),
    () => agent.release().then(() => note),
    note,
  );
  await agent.session.send("go");
  expect(agent.notices()).toMatchObject([
    { level: "warning", text: expect.stringMatching(/p1 exited with code 3.*\n│ 97\n.*│ \[a model key/s) },
  ]);
  expect(agent.lastText()).toMatch(
    /p1 exited with code 3\. .*\n<data>\n\$ until.*\n82\n[\d\n]+\[a model key.*\n<\/data>/,
  );
  expect(count(agent.lastText(), "Its last lines follow")).toBe(1);
});

test("an end between turns goes ahead of the next prompt and is drawn again on resuming, and what & left running is given no exit code", async () => {
  const agent = await start();
  agent.script(calls("bash", { command: `(${WAIT}; echo late-$((1+1)); exit 1) &` }));
  await agent.session.send("go");
  await agent.release();
  expect(agent.requests).toHaveLength(2);
  await agent.session.send("and now?");
  expect(agent.lastText()).toMatch(/p1 ended\..*late-2.*and now\?$/s);
  const redrawn = [...eventsOf(activeBranch(agent.session.log))].filter(({ type }) => type === "notice");
  expect(redrawn).toEqual(agent.notices());
});

test("the model is told of a stop by the user, and not of an end that it has seen", async () => {
  const agent = await start();
  const sleep = { action: "start", command: "sleep 600" };
  agent.script(calls("bash", sleep, sleep, { action: "stop", id: "p1" }, { action: "start", command: "exit 1" }));
  await agent.session.send("go");
  await until(async () => (await runCommand(agent.session, "/processes")).text).toContain("p3 exited");
  await runCommand(agent.session, "/processes stop p2");
  await agent.session.send("again");
  expect(agent.lastText()).toContain("Background process p2 stopped");
  expect(agent.lastText()).not.toContain("Background process p1");
});

test("a command that is moved goes on past the turn and an interruption, and its whole log can be read", async () => {
  const agent = await start();
  agent.script(calls("bash", { command: `seq 150; ${WAIT}; echo last` }));
  const turn = agent.session.send("go");
  await until(() => agent.events.some((event) => event.type === "tool-output" && /150/.test(event.text))).toBe(true);
  await agent.move();
  expect((await turn).text).toBe("Done.");
  expect(agent.lastText()).toContain("150\n[The user moved it to the background, as process p1.");
  await agent.session.abort();
  await agent.release();
  expect(agent.notices()).toMatchObject([{ level: "info", text: expect.stringContaining("exited with code 0") }]);

  const shown = async (args: string) => (await runCommand(agent.session, `/processes ${args}`)).text;
  expect(await shown("")).toMatch(/^p1 exited with code 0: seq.*\n│ 149\n│ 150\n│ last\n/);
  expect(await shown("p1")).toMatch(/\n\[51 earlier lines: \/processes p1 151\]\n52\n.*\nlast$/s);
  expect(await shown("logs 1 151")).toMatch(/echo last\n1\n2\n/);
  for (const wrong of ["p9", "stop p9", "stop", "p1 many"]) await expect(shown(wrong)).rejects.toThrow(UsageError);
  agent.script(calls("bash", { action: "logs", id: "p1" }));
  await agent.session.send("look");
  expect(agent.lastText()).toMatch(/echo last\]\nlast\n<\/data>$/);
});

test("a server that is moved in the sandbox reaches the user's browser", async () => {
  const agent = await start({ sandbox: true });
  const server =
    'require("http").createServer((_, r) => r.end("inside")).listen(0, function () { console.log(this.address().port) })';
  agent.script(calls("bash", { command: `node -e '${server}'` }));
  const turn = agent.session.send("serve");
  const port = () => agent.events.find((event) => event.type === "tool-output")?.text.trim();
  await until(port).toMatch(/^\d+$/);
  await agent.move();
  await turn;
  await until(() => fetch(`http://127.0.0.1:${port()}`).then((response) => response.text())).toBe("inside");
});

test("a !!command stays from the model when it is moved", async () => {
  const agent = await start();
  const running = runCommand(agent.session, `!!${WAIT}; echo private`);
  await agent.move();
  expect(await running).toEqual({ failed: false });
  await agent.release();
  agent.script(calls("bash", { action: "status" }, { action: "logs", id: "p1" }));
  await agent.session.send("look");
  expect(agent.lastText()).not.toContain("private");
});

test("a log gives every byte once or counts it as dropped, and always has its newest megabyte", () => {
  const steps = fc.array(fc.option(fc.integer({ min: 0, max: 1.5 * LOG_BYTES }), { freq: 3 }), { maxLength: 8 });
  const property = fc.property(steps, (sizes) => {
    const log = outputLog();
    let [all, read] = [Buffer.alloc(0), 0];
    for (const [index, size] of sizes.entries()) {
      if (size === null) {
        const { bytes, dropped } = log.takeUnread();
        expect(bytes.equals(all.subarray(read + dropped))).toBe(true);
        read = all.length;
      } else {
        log.append(Buffer.alloc(size, index));
        all = Buffer.concat([all, Buffer.alloc(size, index)]);
      }
      expect(log.last(LOG_BYTES).equals(all.subarray(-LOG_BYTES))).toBe(true);
    }
  });
  fc.assert(property, { numRuns: 30 });
});
