// Prints what the guard and the sandbox add to a shell step. Run it with `node scripts/sandbox-cost.mjs`.
import { execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";

const ROUNDS = 101;
const bundle = new URL("../dist/sandbox-cost.mjs", import.meta.url);
await build({
  stdin: { contents: 'export * from "./src/app/safety.ts"', resolveDir: join(import.meta.dirname, "..") },
  outfile: bundle.pathname,
  bundle: true,
  format: "esm",
  platform: "node",
  external: ["@anthropic-ai/sandbox-runtime"],
});
const { createSafety } = await import(bundle.href);
rmSync(bundle);

const workspace = realpathSync(mkdtempSync(join(tmpdir(), "weft-cost-")));
execFileSync("git", ["init", "--quiet", workspace]);
writeFileSync(join(workspace, "a.txt"), "");
const userHome = homedir();
const places = {
  workspace,
  userHome,
  weftHome: join(userHome, ".weft"),
  piHome: join(userHome, ".pi"),
  env: process.env,
};

function session(policy) {
  const rest = { rules: { allow: [], ask: [], deny: [] }, allowedHosts: [], writablePaths: [] };
  const safety = createSafety({
    places,
    policy: () => ({ ...rest, ...policy }),
    readable: () => [],
    onNotice: console.error,
  });
  const times = [];
  async function step(command) {
    const start = performance.now();
    await safety.guard({ id: "1", name: "bash" }, { kind: "execute", command });
    const launch = await safety.wrap({ program: "bash", args: ["-c", command], env: process.env }, { command });
    execFileSync(launch.program, launch.args, { cwd: workspace, env: launch.env });
    launch.finish?.(0, "");
    times.push(performance.now() - start);
  }
  return { step, times, close: safety.close };
}

const sessions = { sandboxed: session({ approval: "risky", sandbox: true }), bare: session({ approval: "never" }) };
for (let round = 0; round <= ROUNDS; round++) for (const { step } of Object.values(sessions)) await step("true");
for (const [name, { times, close }] of Object.entries(sessions)) {
  const [first, ...later] = times;
  const median = later.sort((a, b) => a - b)[later.length >> 1];
  console.log(`${name}: first ${first.toFixed(0)} ms, median of the next ${ROUNDS} ${median.toFixed(1)} ms`);
  await close();
}
rmSync(workspace, { recursive: true });
