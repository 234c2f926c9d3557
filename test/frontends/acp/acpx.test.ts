import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { CLI, call, stage } from "../../support/command.ts";
import { endless } from "./editor.ts";

const ACPX = fileURLToPath(new URL("../../../node_modules/acpx/dist/cli.js", import.meta.url));

test("acpx runs a task with an approval, loads the session in a new process, and cancels a prompt", async () => {
  const { workspace, env, script, read, last, requests, sessionFiles } = await stage({ "a.txt": "one\n" });
  const agent = `"${process.execPath}" "${CLI}" acp --no-sandbox --approval always`;
  const flags = ["--agent", agent, "--approve-all", "--format", "json"];
  const acpx = async (...args: string[]) => {
    const options = { cwd: workspace, env: { ...env, WEFT_LOCAL_SERVERS: "" } };
    return (await promisify(execFile)(process.execPath, [ACPX, ...flags, ...args], options)).stdout;
  };
  await acpx("sessions", "new");
  onTestFinished(async () => void (await acpx("sessions", "close")));

  script(call("edit", { path: "a.txt", edits: [{ oldText: "one", newText: "two" }] }));
  const task = await acpx("--ttl", "1", "prompt", "Change it");
  expect(task).toMatch(/session\/request_permission.*fs\/write_text_file.*end_turn/s);
  expect(read("a.txt")).toBe("two\n");

  // With its time to live over, acpx ends the agent, and has to start another.
  await expect.poll(async () => JSON.parse(await acpx("status")).status, { timeout: 60_000 }).toBe("idle");
  script(endless);
  const long = acpx("prompt", "Take your time");
  await expect.poll(() => requests.length, { timeout: 60_000 }).toBe(3);
  await acpx("cancel");
  expect(await long).toMatch(/session\/(load|resume).*"stopReason":"cancelled"/s);
  expect(last().text).toMatch(/Change it.*Take your time/s);
  expect(sessionFiles()).toHaveLength(1);
});
