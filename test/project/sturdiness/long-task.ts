import { code } from "../../support/agent.ts";
import type { Script } from "../../support/servers/chat.ts";

// An endless task in which every change leaves the number of its call as a line, so that a file shows what ran.

const END = "// end";
const BULK = `${code("bulk", 20_000)}\n`;
const PARTS = 6;

/** What stands before the marks in each file that collects them. */
const OPENINGS = { "a.ts": "", "src/b.ts": "", "patched.ts": "", "src/patched.ts": "", "large.ts": BULK };

export const FILES = {
  ...Object.fromEntries(Object.entries(OPENINGS).map(([path, opening]) => [path, `${opening}${END}\n`])),
  ...Object.fromEntries(Array.from({ length: PARTS }, (_, n) => [`part${n}.ts`, code(`part${n}`, 120)])),
  "counter.txt": "",
};

const generated = (id: string) => `// ${id}\n${code(id, 150)}\n`;

export function longTask() {
  /** By call id: the files that the call leaves its mark in. */
  const marks = new Map<string, string[]>();
  let serial = 0;
  let steps = 0;

  function call(name: string, paths: string[], args: (id: string) => object) {
    const id = `call${++serial}`;
    marks.set(id, paths);
    return { id, name, arguments: args(id) };
  }
  const read = () => call("read", [], () => ({ path: `part${serial % PARTS}.ts` }));
  const edit = (path: string) =>
    call("edit", [path], (id) => ({ path, edits: [{ oldText: END, newText: `// ${id}\n${END}` }] }));
  const patch = (paths: string[]) =>
    call("apply_patch", paths, (id) => {
      const updates = paths.map((path) => `*** Update File: ${path}\n@@\n+// ${id}\n ${END}\n`);
      return { input: `*** Begin Patch\n${updates.join("")}*** End Patch` };
    });
  const count = () => call("bash", ["counter.txt"], (id) => ({ command: `echo // ${id} >> counter.txt; sleep 0.02` }));
  const write = () => call("write", [], (id) => ({ path: `out/${id}.ts`, content: generated(id) }));

  const round = [
    () => [read(), read()],
    () => [edit("a.ts"), edit("src/b.ts")],
    () => [count(), count()],
    () => [patch(["patched.ts", "src/patched.ts"])],
    () => [write()],
    () => [edit("large.ts"), count()],
  ];
  return {
    marks,
    /** No step is given twice, so whatever happens twice is weft's doing. Folds serve until a stretch of prose comes. */
    next: (): Script => ({
      text: steps % 40 < 25 ? undefined : code(`said${steps}`, 60),
      calls: round[steps++ % round.length]?.(),
    }),
  };
}

/** Whether a file is one of the task's, with every line that a finished write gives it. */
export function isWhole(path: string, text: string) {
  const id = /^out\/(call\d+)\.ts$/.exec(path)?.[1];
  if (id) return text === generated(id);
  return text.replace(/^\/\/ call\d+\n/gm, "") === FILES[path];
}
