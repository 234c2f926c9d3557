import { spawn } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inject, onTestFinished } from "vitest";
import { compileCache, lendCodeCache } from "./code-cache.ts";
import { put, scratch } from "./scratch.ts";
import { type Script, type Seen, startChatServer } from "./servers/chat.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));
export const UNGUARDED = ["--approval", "never", "--no-sandbox"];

export type Step = Script | ((request: Seen) => Script | Promise<Script>);

export const call = (name: string, args: object): Script => ({ calls: [{ name, arguments: args }] });

/**
 * A scratch home and git repository, with the built command pointed at a scripted loopback model, `test/model`.
 * `script(...)` queues its replies; when they run out it answers "Done.".
 */
export async function stage(
  files: Record<string, string | Uint8Array> = {},
  options: { window?: number; summary?: Step; coldStart?: boolean } = {},
) {
  const { window = 200_000, summary = { text: "## Goal\nFinish the task." } } = options;
  const home = scratch();
  const workspace = scratch(files);
  const steps: Step[] = [];
  const server = await startChatServer({
    window,
    respond(request) {
      const step = request.summary ? summary : (steps.shift() ?? { text: "Done." });
      return typeof step === "function" ? step(request) : step;
    },
  });
  onTestFinished(() => server.close());
  const cost = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 0 };
  const models = [{ id: "model", contextWindow: window, maxTokens: 8000, input: ["text", "image"], cost }];
  const test = { baseUrl: server.url, api: "openai-completions", apiKey: "none", models };
  put(join(home, ".weft/models.json"), JSON.stringify({ providers: { test } }));
  if (!options.coldStart) lendCodeCache(home);
  // No test may find a model server that happens to run on this machine, or reach the real model hub.
  const contained = { WEFT_LOCAL_SERVERS: "", HF_ENDPOINT: server.url };
  const env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    HOME: home,
    LANG: "C.UTF-8",
    WEFT_GIT_TIMEOUT_MS: "60000",
    ...contained,
    ...(!options.coldStart && compileCache()),
  };
  cpSync(join(inject("runFolder"), "repository/.git"), join(workspace, ".git"), { recursive: true, force: false });

  function start(args: string[], { input = "" as string | Uint8Array, cwd = workspace, more = {} } = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...env, ...more } });
    onTestFinished(() => void child.kill("SIGKILL"));
    const printed = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const)
      child[name].setEncoding("utf8").on("data", (text) => (printed[name] += text));
    child.stdin.on("error", () => {}).end(input);
    const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
      child.on("close", (code) => resolve({ code, ...printed })),
    );
    return { child, done };
  }

  return {
    home,
    workspace,
    env,
    server,
    requests: server.requests,
    last: () => server.requests.findLast((request) => !request.summary) as Seen,
    script: (...more: Step[]) => void steps.push(...more),
    start,
    /** Runs the command to its end. `more` adds to its environment. */
    weft: (...args: Parameters<typeof start>) => start(...args).done,
    read: (path: string) => readFileSync(join(workspace, path), "utf8"),
    sessionFiles: () =>
      readdirSync(home, { recursive: true, encoding: "utf8" })
        .filter((path) => path.endsWith(".jsonl"))
        .map((path) => join(home, path)),
  };
}
