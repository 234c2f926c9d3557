import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createHost } from "../../../src/app/session/host.ts";
import { runCommand } from "../../support/agent.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { treeOf } from "./tree-of.ts";

const FILES = { a: "1\n2\n3\n4\n5\n6\n7\n8\n", "d/a": "\ufeffone\r\n", "d/e/a": "deep", "mine/note": "" };
const RUNS = Math.ceil(Number(process.env.RUNS ?? 100) / 16);

// The few names collide often, so that a file becomes a folder or a link, and back.
const path = fc.constantFrom("a", "b", "d", "d/a", "d/b", "d/e", "d/e/a");
const text = fc.constantFrom("x", "y", "same size", "SAME SIZE");
const shell = fc.oneof(
  fc.tuple(text, path).map(([words, to]) => `echo ${words} > ${to}`),
  fc.tuple(text, path).map(([words, to]) => `echo ${words} >> ${to}`),
  fc.tuple(text, path).map(([words, to]) => `sed -i '1s/.*/${words}/' ${to}`),
  path.map((to) => `rm -rf ${to}`),
  path.map((to) => `rm -rf ${to}; mkdir -p ${to}`),
  fc.tuple(fc.constantFrom("700", "755", "750", "u+x", "go-r"), path).map(([mode, to]) => `chmod ${mode} ${to}`),
  fc.tuple(fc.constantFrom("mv", "cp -a", "ln -sfn"), path, path).map((words) => words.join(" ")),
);
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ command: shell }) },
  fc.record({ write: fc.constantFrom("n", "d/n", "new/deep/n"), text }),
  fc.record({ note: text }),
);
const prompt = fc.record({
  steps: fc.array(step, { minLength: 1, maxLength: 4 }),
  killedIn: fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, shell),
  /** What the user then does to the same files. */
  clash: fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, shell),
});
const stories = fc.sample(fc.noBias(fc.array(prompt, { minLength: 2, maxLength: 4 })), RUNS);

test.each(stories.map((prompts, n) => ({ prompts, n })))(
  "after random edits, commands, user's changes and kills, undo then redo gives back each tree exactly ($n)",
  async ({ prompts }) => {
    const { workspace, home, env, script, start } = await stage(FILES);
    const host = createHost({ workspace, env, model: "test/model", approval: "never", sandbox: false });
    const tree = () => treeOf(workspace);
    async function inSession(work) {
      const session = await host.session({ resume: true });
      await work(session).finally(() => session.close());
    }
    const type = (line: string) => inSession((session) => runCommand(session, line));
    /** The tree from before each prompt, where nothing can keep an undo from reaching it. */
    let befores: (object | undefined)[] = [];
    const withNote = (before) => ({ ...before, "mine/note": tree()["mine/note"] });

    for (const { steps, killedIn, clash } of prompts) {
      const before = tree();
      for (const each of steps) {
        if ("command" in each) script(call("bash", each));
        else if ("write" in each) script(call("write", { path: each.write, content: each.text }));
        else {
          script(() => {
            put(join(workspace, "mine/note"), each.note);
            return call("bash", { command: "true" });
          });
        }
      }
      befores.push(before);
      if (killedIn) {
        const reached = join(home, "reached");
        const runs = join(home, ".weft/history/runs");
        const kills = () =>
          existsSync(runs) ? readdirSync(runs).filter((name) => name.endsWith(".killed")).length : 0;
        const earlier = kills();
        script(call("bash", { command: `${killedIn}; touch ${reached}; sleep 60` }));
        const { child, done } = start(["-c", "-p", "Go", ...UNGUARDED]);
        await expect.poll(() => existsSync(reached), { timeout: 60_000, interval: 10 }).toBe(true);
        child.kill("SIGKILL");
        await done;
        await expect.poll(kills, { timeout: 60_000, interval: 10 }).toBe(earlier + 1);
        rmSync(reached);
        const killed = tree();
        await type("/undo");
        expect(tree()).toEqual(withNote(before));
        await type("/redo");
        expect(tree()).toEqual(killed);
      } else await inSession((session) => session.send("Go"));
      if (clash) spawnSync("bash", ["-c", clash], { cwd: workspace });
      if (clash || killedIn) befores = befores.map(() => undefined);
    }

    const trees = [];
    for (const before of befores.toReversed()) {
      trees.push(tree());
      await type("/undo");
      expect(tree()["mine/note"]).toBe(trees[0]["mine/note"]);
      if (before) expect(tree()).toEqual(withNote(before));
    }
    for (const expected of trees.toReversed()) {
      await type("/redo");
      expect(tree()).toEqual(expected);
    }
  },
);
