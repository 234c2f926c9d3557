import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serve } from "../../providers/catalogue/setting.ts";
import { code } from "../../support/agent.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put, scratch } from "../../support/scratch.ts";
import { FIXTURES } from "../sturdiness/saved-home.ts";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const project = realpathSync(mkdtempSync(join(tmpdir(), "weft-consumer-")));
const installed = join(project, "node_modules/weft-agent");

async function run(command: string, args: string[], options = {}) {
  const running = promisify(execFile)(command, args, { cwd: project, ...options });
  running.child.stdin?.end();
  return running.catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
}

const node = (file: string, args: string[], options = {}) =>
  run(process.execPath, [join(project, file), ...args], options);
const tsc = (...args: string[]) =>
  run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), "--strict", "--target", "es2022", ...args]);

function link(name: string) {
  mkdirSync(dirname(join(project, "node_modules", name)), { recursive: true });
  symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name), "junction");
}

// As npm would install it, but with no registry: only its declared dependencies, and the examples' own, are linked.
beforeAll(async () => {
  // Packed from a copy with no scripts, since `prepare` could rebuild dist/ under the other tests.
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const source = join(project, "source");
  put(join(source, "package.json"), JSON.stringify(manifest));
  for (const name of [...manifest.files, "LICENSE"]) cpSync(join(ROOT, name), join(source, name), { recursive: true });
  const packing = ["pack", "--ignore-scripts", "--offline", "--silent", "--cache", join(project, "cache"), source];
  const { stdout: tarball } = await run("npm", packing, { shell: process.platform === "win32" });
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", tarball.trim(), "-C", installed, "--strip-components=1"]);
  for (const name of new Set([...Object.keys(manifest.dependencies), "zod", "openai", "@types/node"])) link(name);

  put(join(project, "package.json"), '{ "type": "module" }');
  cpSync(join(installed, "examples"), join(project, "examples/today"), { recursive: true });
  cpSync(join(FIXTURES, "examples"), join(project, "examples/0.1.0"), { recursive: true });
  const examples = readdirSync(join(project, "examples"), { recursive: true, encoding: "utf8" });
  const files = examples.filter((name) => name.endsWith(".ts")).map((name) => join("examples", name));
  await tsc("--module", "nodenext", "--types", "node", "--skipLibCheck", ...files);
});
afterAll(() => rmSync(project, { recursive: true, force: true }));

test("the declarations check with no other package's types, and type the value and the events", async () => {
  put(
    join(project, "bare.ts"),
    `import { createAgent } from "weft-agent";
    import { createContext } from "weft-agent/context";
    import { memoryStore, scriptedProvider } from "weft-agent/testing";
    const session = await createAgent({ model: scriptedProvider(["1"]), store: memoryStore() }).session();
    const run = session.prompt("Go", { schema: { "~standard": { validate: () => ({ value: 1 }) } } });
    for await (const event of run) if (event.type === "tool-start") event.call.name satisfies string;
    (await run).value satisfies number | undefined;
    createContext({ format: "anthropic", window: 9000, summarise: async () => "" }).recallTool.input_schema;
    // @ts-expect-error
    session.journal;
    // @ts-expect-error
    createAgent({ offline: true });`,
  );
  const { stdout } = await tsc("--module", "nodenext", "--noEmit", "--skipLibCheck", "false", "bare.ts");
  expect(stdout).toBe("");
});

test("the command runs from it with its grammars and manual, beside the licences of what it bundles", async () => {
  // Code that this copy compiles is of no use to the other tests' command.
  const { workspace, env, script, last } = await stage({ "a.py": "def outlined():\n    pass\n" }, { coldStart: true });
  script(call("search", { mode: "outline", path: "a.py" }));
  const running = node("node_modules/weft-agent/dist/cli.js", ["-p", "Go", ...UNGUARDED], { cwd: workspace, env });
  expect((await running).stdout).toBe("Done.\n");
  expect(last().text).toContain("outlined");
  expect(last().text).toContain(join(installed, "docs"));
  expect(readFileSync(join(installed, "dist/THIRD-PARTY-NOTICES.txt"), "utf8")).toMatch(/^zod \d.*\n\nMIT License/m);
});

describe.each(["today", "0.1.0"])("the examples of %s", (version) => {
  test("the example of an embedded agent uses its own tool", async () => {
    const { workspace, env, script, read, last } = await stage({ "README.md": "We recieve.\n" });
    const edits = [{ oldText: "recieve", newText: "receive" }];
    script(call("read_ticket", { id: 7 }), call("edit", { path: "README.md", edits }));
    const { stdout } = await node(`examples/${version}/embedded-agent.js`, [], { cwd: workspace, env });
    expect(stdout).toMatch(/^> read_ticket \{"id":7\}\n> edit README.md\nDone.\nanswered, \d+ tokens\n$/);
    expect(last().text).toContain("Typo in README.md");
    expect(read("README.md")).toBe("We receive.\n");
  });

  test("the example of structured output gets its value, after a correction", async () => {
    const { workspace, env, script } = await stage();
    script({ text: '{"label": "crash"}' }, { text: '{"label": "bug", "summary": "Export crashes"}' });
    expect(await node(`examples/${version}/structured-output.js`, [], { cwd: workspace, env })).toEqual({
      stdout: "BUG: Export crashes\n",
      stderr: "",
    });
  });

  test("the example of another loop reads a text many times its window, and recalls the first page", async () => {
    const calling = (name, args) => ({
      tool_calls: [{ id: `c${seen.length}`, type: "function", function: { name, arguments: JSON.stringify(args) } }],
    });
    let page = 0;
    function reply({ tools, messages }) {
      if (!tools) return { content: "## Goal\nRead it all." };
      if (++page <= 30) return calling("read_page", { page });
      return page === 31 ? calling("recall", { query: "bookItem7 =" }) : { content: messages.at(-1).content };
    }
    const { url, seen } = await serve({
      "/chat/completions"(_, response) {
        const message = { role: "assistant", content: null, ...reply(JSON.parse(seen.at(-1).body)) };
        response.setHeader("content-type", "application/json").end(JSON.stringify({ choices: [{ message }] }));
      },
    });
    const env = { OPENAI_BASE_URL: url, OPENAI_API_KEY: "none", WINDOW: "10000" };
    const { stdout } = await node(`examples/${version}/own-loop.js`, [], {
      cwd: scratch({ "README.md": code("book", 3000) }),
      env,
    });
    expect(stdout).toContain('bookItem7 = lookUp("book", 917)');
    expect(Math.max(...seen.map(({ body }) => body.length))).toBeLessThan(40_000);
  });
});
