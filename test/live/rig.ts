import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Event } from "../../src/loop/events.ts";
import { obtainWeights } from "../../src/providers/embedded/weights/obtain.ts";
import { findWeights } from "../../src/providers/embedded/weights/weights.ts";
import { CLI } from "../support/command.ts";
import { freePort } from "../support/processes.ts";
import { commitAll } from "../support/repository.ts";
import { scratch } from "../support/scratch.ts";

/** Keeps the runtime and the models from one run to the next. */
export const LIVE_HOME = process.env.WEFT_LIVE_HOME ?? join(homedir(), ".cache", "weft-live");
export const MODEL = process.env.WEFT_LIVE_MODEL ?? "local/HuggingFaceTB/SmolLM2-1.7B-Instruct";
/** For the test that reads tens of thousands of tokens. */
export const QUICK_MODEL = process.env.WEFT_LIVE_QUICK_MODEL ?? "local/HuggingFaceTB/SmolLM2-135M-Instruct";

/** A small model does not always know when it is done, which is no fault of weft's. */
export const UNHARMED = ["answered", "step-limit", "repeating", "output-limit"];

const SERVER = process.env.WEFT_LIVE_SERVER ?? "llama-server";

async function ggufOf(name: string) {
  const places = { workspace: process.cwd(), userHome: homedir(), weftHome: LIVE_HOME, piHome: "", env: process.env };
  mkdirSync(LIVE_HOME, { recursive: true });
  const { weights } = await findWeights(places, name);
  await obtainWeights(places, weights, {
    signal: new AbortController().signal,
    onProgress: (progress) => progress.type === "notice" && console.log(progress.text),
  });
  return weights.path;
}

/** A real llama-server with an 8k window. */
export async function startLlamaServer(name: string) {
  if (spawnSync(SERVER, ["--version"]).status !== 0) {
    throw new Error(
      `${SERVER} does not run. Install llama.cpp (brew install llama.cpp, or conda-forge's llama.cpp), and put ` +
        "llama-server on the PATH or give its path in WEFT_LIVE_SERVER.",
    );
  }
  const path = await ggufOf(name);
  const port = await freePort();
  const template = /smollm/i.test(path) ? ["--chat-template-file", join(import.meta.dirname, "tools.jinja")] : [];
  const args = ["-m", path, "--port", String(port), "-c", "8192", "-np", "1", "--temp", "0", "--jinja", ...template];
  const child = spawn(SERVER, args, { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`llama-server ended:\n${log}`);
    await sleep(250);
  }
  return { url, stop: () => void child.kill("SIGKILL") };
}

export function repository(files: Record<string, string>) {
  const root = scratch(files);
  return { root, git: commitAll(root) };
}

/** Runs the built command, and prints what the model did. */
export async function weft(cwd: string, weftHome: string, args: string[]) {
  const userHome = scratch();
  const npmrc = process.env.npm_config_userconfig ?? join(homedir(), ".npmrc");
  const env = {
    ...process.env,
    HOME: userHome,
    USERPROFILE: userHome,
    WEFT_HOME: weftHome,
    npm_config_userconfig: npmrc,
  };
  const flags = ["-p", "--output", "json", "--approval", "never", "--no-sandbox"];
  const child = spawn(process.execPath, [CLI, ...flags, ...args], { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr] = await Promise.all([child.stdout.toArray(), child.stderr.toArray(), once(child, "close")]);
  const events: Event[] = Buffer.concat(stdout)
    .toString()
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const replies = events.flatMap((event) => (event.type === "reply" ? [event.message] : []));
  const stop = events.findLast((event) => event.type === "stop")?.stop;
  const told = Buffer.concat(stderr).toString();
  const lines = replies.map(
    ({ usage, content }) => `${usage.input} new + ${usage.cacheRead} cached: ${JSON.stringify(content).slice(0, 300)}`,
  );
  console.log([...lines, `stop: ${JSON.stringify(stop)}`, told].join("\n").trim());
  return { events, replies, stop, stderr: told };
}
