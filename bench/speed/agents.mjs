// Starts an agent in a home of its own, and times what the model sees of it.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { put } from "./fixtures.mjs";

export const UNGUARDED = ["--approval", "never", "--no-sandbox"];
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const MODEL = ["--model", "bench/instant"];
const POST = 'require("node:http").request(process.argv[1], { method: "POST" }, (reply) => reply.resume()).end()';
const PATIENCE_MS = 300_000;

/** pi is started by the first `node` on the PATH, which must be the one that starts weft. */
const PATH = dirname(process.execPath) + delimiter + process.env.PATH;

export function piVersion() {
  const { status, stdout, stderr } = spawnSync("pi", ["--version"], { env: { ...process.env, PATH, PI_OFFLINE: "1" } });
  return status === 0 ? `${stdout}${stderr}`.trim() : undefined;
}

/** `name` is weft, pi, or node: a script that only sends one request. */
export function agentAt(name, home, model) {
  const cost = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 };
  const models = [{ id: "instant", contextWindow: 200_000, maxTokens: 16_384, cost }];
  const providers = { bench: { baseUrl: model.url, api: "openai-completions", apiKey: "none", models } };
  put(join(home, name === "pi" ? ".pi/agent" : ".weft", "models.json"), JSON.stringify({ providers }));
  const env = { PATH, HOME: home, USERPROFILE: home, LANG: "C.UTF-8", PI_OFFLINE: "1" };
  const [program, ...args] = {
    weft: [process.execPath, fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url)), ...MODEL],
    pi: ["pi", ...MODEL],
    node: [process.execPath, "--eval", POST, model.url, "--"],
  }[name];

  /** Runs the command to its end, with `calls` for the model to make. */
  async function run(cwd, flags, calls = []) {
    let megabytes;
    const script = model.script(calls, () => {
      megabytes = memoryOf(child.pid);
    });
    const startedAt = performance.now();
    const child = spawn(program, [...args, ...flags], { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
    const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS);
    const printed = [child.stdout, child.stderr].map(async (stream) =>
      Buffer.concat(await stream.toArray()).toString(),
    );
    const [[status], stdout, stderr] = await Promise.all([once(child, "close"), ...printed]);
    const totalMs = performance.now() - startedAt;
    clearTimeout(timer);
    const { turns, lastRequest = [] } = script;
    if (status !== 0 || turns.length < calls.length) throw new Error(`${name} failed: ${stderr.slice(-500)}`);
    return {
      firstMs: turns[0]?.arrivedAt - startedAt,
      stepsMs: turns.slice(1).map(({ arrivedAt }, index) => arrivedAt - turns[index].repliedAt),
      lastRequest: Buffer.concat(lastRequest).toString(),
      totalMs,
      megabytes,
      stdout,
      stderr,
    };
  }

  return { name, program, args, env, model, run };
}

/** The peak so far on Linux, the present size on macOS, and nothing on Windows. */
function memoryOf(pid) {
  if (process.platform === "win32") return undefined;
  const status = `/proc/${pid}/status`;
  const kilobytes = existsSync(status)
    ? /VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1]
    : execFileSync("ps", ["-o", "rss=", "-p", String(pid)]);
  return Number(kilobytes) / 1024;
}
