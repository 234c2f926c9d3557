// What the workspace history adds: the same steps with it and without it, in a small and in a very large repository.
import { existsSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { agentAt, median, UNGUARDED } from "./agents.mjs";
import { put, sourcePath, writeRepository, writeSession } from "./fixtures.mjs";

const TASK = [...UNGUARDED, "-p", "Go"];
const STEPS = 7;
/** Each turn of the sample session takes about this much. */
const TURN_BYTES = 11_500;

const bash = (command) => ({ name: "bash", command });
const KINDS = {
  read: (step) => ({ name: "read", path: sourcePath(step) }),
  "reading command": (step) => bash(`cat ${sourcePath(step)}`),
  "shell step": (step) => bash(`echo "// ${step}" >> ${sourcePath(step)}`),
};
const CALLS = Object.values(KINDS).flatMap((callAt) => Array.from({ length: STEPS }, (_, step) => callAt(step)));

export async function historyRounds({ model, project, scratch, note }) {
  const [on, off] = ["with", "without"].map((name) => agentAt("weft", join(scratch, `${name}-history`), model));
  put(join(off.env.HOME, ".weft/settings.json"), '{ "history": false }');
  const folders = new Map();
  for (const files of [10_000, 200_000]) {
    const size = `${files.toLocaleString("en")} files`;
    folders.set(
      size,
      writeRepository(join(scratch, `history-${files}`), files, (index) => `export const n = ${index};\n`),
    );
    await off.run(folders.get(size), TASK, CALLS);
    note(
      `First snapshot ever of ${size}, ms`,
      on,
      (await on.run(folders.get(size), TASK, [bash("touch first")])).stepsMs[0],
    );
  }
  const long = writeSession(join(scratch, "long.jsonl"), project, 2000 * TURN_BYTES);

  return async () => {
    for (const [size, folder] of folders) {
      const [recorded, plain] = [await on.run(folder, TASK, CALLS), await off.run(folder, TASK, CALLS)];
      const added = (what, figure) =>
        note(`History adds to ${what}, ${size}, ms`, on, figure(recorded) - figure(plain));
      added("the start", ({ firstMs }) => firstMs);
      for (const [index, kind] of Object.keys(KINDS).entries())
        added(`a ${kind}`, ({ stepsMs }) => median(stepsMs.slice(index * STEPS, (index + 1) * STEPS)));
      added("a run's first shell step", ({ stepsMs }) => stepsMs[2 * STEPS]);
    }
    await on.run(project, ["--session", long.file, ...TASK], [bash("touch to-undo")]);
    const { totalMs } = await on.run(project, ["--session", long.file, "-p", "/undo"]);
    if (existsSync(join(project, "to-undo"))) throw new Error("/undo did not remove the file");
    note("weft -p /undo after 2,000 turns, ms", on, totalMs);
    truncateSync(long.file, long.size);
  };
}
