import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createHost } from "../../../src/app/session/host.ts";
import { messageText } from "../../../src/context/entry-text.ts";
import { render } from "../../../src/context/render.ts";
import { view } from "../../../src/context/view.ts";
import { scriptedProvider } from "../../../src/library/testing/scripted-provider.ts";
import { runCommand } from "../../support/agent.ts";
import { scratch } from "../../support/scratch.ts";
import { savedHome } from "./saved-home.ts";

/** Each place inside a JSON value, as its holder and key. A later `version` is refused by design, so it is spared. */
function placesIn(value: unknown): [object, string][] {
  if (!value || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, child]) =>
    key === "version" ? [] : [[value, key], ...(key === "parameters" ? [] : placesIn(child))],
  );
}

const junk = fc.oneof(
  fc.constantFrom(undefined, null, -1, 0, 0.5, 1e300, "", "constructor", true),
  fc.jsonValue({ maxDepth: 2 }),
);
const blows = fc.array(fc.record({ place: fc.noBias(fc.nat(99_999)), junk }), { minLength: 1, maxLength: 5 });

test.each([
  ["a checkpoint's details", (record) => (record.type === "compaction" ? [record.details] : [])],
  [
    "any fact, notice or message",
    (record) => (record.id ? [record.data, record.type !== "compaction" && record.details, record.message] : []),
  ],
])("a session goes on, whatever takes the place of a value in %s", async (_, partsOf) => {
  const { store, file, places } = savedHome();
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  const workspace = scratch();
  await fc.assert(
    fc.asyncProperty(blows, async (each) => {
      const records = lines.map((line) => JSON.parse(line));
      records[0].cwd = workspace;
      const targets = records.slice(0, -2).flatMap(partsOf).flatMap(placesIn);
      const keys = [...new Set(targets.map(([, key]) => key))];
      const struck = each.map(({ place, junk }) => {
        // The key is chosen first, or the counts that every reply has would take most of the blows.
        const key = keys[place % keys.length];
        const holders = targets.filter((target) => target[1] === key);
        const [holder] = holders[Math.floor(place / keys.length) % holders.length];
        holder[key] = junk;
        return key;
      });
      writeFileSync(file, records.map((record) => `${JSON.stringify(record)}\n`).join(""));

      const log = store.peek(file);
      for (const branch of [log.recent(), [...log.history()].reverse()]) {
        const shown = render(view(branch)).messages.map(messageText);
        expect(shown.slice(-2), struck.join()).toEqual(["Thank you.", "You are welcome."]);
      }

      const model = scriptedProvider(() => "Done.");
      const agent = createHost({ model, workspace, env: { HOME: workspace, WEFT_HOME: places.weftHome } });
      try {
        const session = await agent.session({ resume: file });
        expect((await session.send("Go on.")).stop, struck.join()).toEqual({ reason: "answered" });
        for (const command of ["/context", "/session", "/compacts", "/checkpoint", "/tree", "/compact"]) {
          await runCommand(session, command).catch((error) => expect.fail(`${command}, ${struck}: ${error.stack}`));
        }
        expect((await session.send("Go on.")).stop, struck.join()).toEqual({ reason: "answered" });
      } finally {
        await agent.close();
      }
    }),
    { numRuns: Number(process.env.RUNS ?? 40) },
  );
});
