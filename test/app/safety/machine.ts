import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { expect, inject, onTestFinished } from "vitest";
import { POLICY, world } from "./world.ts";

const NOBODY = 65534;
const RUNTIME = "@anthropic-ai/sandbox-runtime";
const isRoot = process.getuid() === 0;
export const USERS = isRoot
  ? [
      ["root", {}],
      ["an ordinary user", { uid: NOBODY, gid: NOBODY }],
    ]
  : [["an ordinary user", {}]];
if (!isRoot) console.warn("The sandbox is tested as this user only. Run the tests as root to test it as root too.");

/** The checkout may be closed to other users, so the driver runs from a copy. */
function stageDriver() {
  const stage = mkdtempSync(join(inject("runFolder"), "driver-"));
  const options = { bundle: true, format: "esm", platform: "node", external: [RUNTIME] };
  buildSync({ ...options, entryPoints: ["test/app/safety/driver.ts"], outfile: join(stage, "driver.mjs") });
  for (const name of [RUNTIME, "node-forge"]) {
    const filter = (path) => !/srt-win|\.map$|\.d\.ts$/.test(path);
    cpSync(join("node_modules", name), join(stage, "node_modules", name), {
      recursive: true,
      dereference: true,
      filter,
    });
  }
  for (const name of ["package.json", "shims"]) cpSync(name, join(stage, name), { recursive: true });
  execFileSync("chmod", ["-R", "a+rX", stage]);
  chmodSync(dirname(stage), 0o755);
  return stage;
}
let stage = "";

export async function outsideServer(address = "127.0.0.1") {
  const requests = [];
  const server = createServer((request, response) => response.end(`outside ${requests.push(request.url)}`));
  await once(server.listen(0, address), "listening");
  onTestFinished(() => server.close());
  const { port } = server.address();
  return { port, requests, fetchIt: `curl -fsS --noproxy '' http://127.0.0.1:${port}/` };
}

/** `prepare` is a script that runs in the scratch folder, outside the sandbox. */
export function machineAs(user, files = {}, prepare = ":") {
  const { root, places } = world(files);
  places.env.TMPDIR = join(root, "tmp");
  mkdirSync(places.env.TMPDIR);
  if (user.uid) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, root]);
  const sh = (script) => execFileSync("sh", ["-ec", script], { ...user, cwd: root, env: places.env, encoding: "utf8" });
  sh(prepare);

  stage ||= stageDriver();
  const driver = fork(join(stage, "driver.mjs"), { ...user, cwd: stage, execArgv: [] });
  const waiting = [];
  driver.on("message", ({ ticket, value, error }) => waiting[ticket](error ? Promise.reject(new Error(error)) : value));
  const exited = once(driver, "exit");
  const call = (action, ...args) =>
    Promise.race([
      new Promise((done) => driver.send({ ticket: waiting.push(done) - 1, action, args }, () => {})),
      exited.then((status) => Promise.reject(new Error(`The driver ended (${status}) before it answered ${action}.`))),
    ]);
  let count = 0;

  async function open(changes = {}, answer = undefined, where = {}) {
    const id = count++;
    const policy = { ...POLICY, ...changes, rules: { ...POLICY.rules, ...changes.rules } };
    await call("open", id, { ...places, ...where }, policy, answer);
    const actions = ["run", "serve", "interrupt", "read", "set", "seen", "close"];
    return Object.fromEntries(actions.map((action) => [action, (...args) => call(action, id, ...args)]));
  }

  // Every test also shows that closed sessions leave no process, handle or file behind.
  onTestFinished(async () => {
    for (let id = 0; id < count; id++) await call("close", id);
    expect(await call("signalListeners")).toBe(0);
    if (process.platform === "linux")
      expect(readFileSync(`/proc/${driver.pid}/task/${driver.pid}/children`, "utf8")).toBe("");
    driver.disconnect();
    expect(await exited).toEqual([0, null]);
    expect(readdirSync(places.env.TMPDIR)).toEqual([]);
  });
  return { root, places, sh, open, text: (path) => readFileSync(join(root, path), "utf8") };
}
