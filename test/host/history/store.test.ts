import { chmodSync, cpSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { compareSnapshots } from "../../../src/host/history/compare.ts";
import { pruneBlobs, pruneSnapshots } from "../../../src/host/history/prune.ts";
import { openSnapshots } from "../../../src/host/history/snapshots.ts";
import { historyFolder, isKept } from "../../../src/host/history/store.ts";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { put, scratch } from "../../support/scratch.ts";

const LONG_AGO = new Date(Date.now() - 31 * 24 * 3600 * 1000);

function start(workspace: string, home = scratch()) {
  const env = { PATH: process.env.PATH, HOME: home };
  const places = { workspace, userHome: home, weftHome: join(home, ".weft"), piHome: join(home, ".pi"), env };
  const warnings = new Set<string>();
  const snapshots = openSnapshots(places, (text) => warnings.add(text));
  onTestFinished(() => snapshots.close());
  async function changedBy(change: () => void) {
    const before = await snapshots.take([]);
    change();
    const [{ changes, unheld }] = await compareSnapshots(places, [[before, await snapshots.take([])]]);
    return { held: changes.map(({ path }) => path).sort(), unheld: unheld.sort() };
  }
  return { places, snapshots, changedBy, warnings };
}

function age(folder: string) {
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), LONG_AGO, LONG_AGO);
}

test("a change is seen even if it keeps the file's size and time", async () => {
  const workspace = scratch({ a: "one" });
  const file = join(workspace, "a");
  const { changedBy } = start(workspace);
  for (const text of ["two", "six", "ten"]) {
    const { held } = await changedBy(() => {
      writeFileSync(file, text);
      utimesSync(file, LONG_AGO, LONG_AGO);
    });
    expect(held).toEqual(["a"]);
  }
  expect((await changedBy(() => chmodSync(file, 0o604))).held).toEqual(["a"]);
});

test("a new file is not taken for an old one that was moved in, on a disk whose clock is behind", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  const workspace = scratch();
  expect((await start(workspace).changedBy(() => put(join(workspace, "a"), "x"))).held).toEqual(["a"]);
});

test("more new files than go into one pack are all held", async () => {
  const workspace = scratch();
  const names = Array.from({ length: 5001 }, (_, index) => `f${index}`).sort();
  const { held } = await start(workspace).changedBy(() => {
    for (const name of names) writeFileSync(join(workspace, name), name);
  });
  expect(held).toEqual(names);
});

test("the rules above a subfolder and the user's own apply, and an outer repository's stop at a nested one", async () => {
  const root = scratch({ ".git/HEAD": "", ".gitignore": "*.log\r\n", "app/inner/.git/HEAD": "" });
  const { changedBy } = start(join(root, "app"), scratch({ ".config/git/ignore": "*.swp\n" }));
  const change = () => {
    for (const name of ["a.log", "a.swp", "a.ts", "inner/b.log"]) put(join(root, "app", name), "x");
    writeFileSync(Buffer.concat([Buffer.from(`${root}/app/`), Buffer.from([0xc4, 0xe3])]), "named in GBK");
  };
  expect(await changedBy(change)).toEqual({
    held: ["a.ts", "inner/b.log"],
    unheld: ["a.log", "a.swp", expect.stringContaining("\ufffd")],
  });
});

test("a pattern that would take too long to match is named, and the others hold", async () => {
  const workspace = scratch({ "sub/.gitignore": `*.log\n${"a/**/".repeat(9)}b\n` });
  const { changedBy, warnings } = start(workspace);
  expect((await changedBy(() => put(join(workspace, "sub/a.log"), "x"))).unheld).toEqual(["sub/a.log"]);
  expect([...warnings]).toEqual([expect.stringContaining("sub/.gitignore:2 is not applied")]);
});

test("it goes on after its store was deleted or its saved listing damaged, and two sessions agree", async () => {
  const [workspace, home] = [scratch({ a: "one" }), scratch()];
  const { places, snapshots } = start(workspace, home);
  const id = await snapshots.take([]);
  expect(await start(workspace, home).snapshots.take([])).toBe(id);
  const saved = historyFolder(places, "workspaces");
  for (const name of readdirSync(saved)) writeFileSync(join(saved, name), "damaged");
  expect(await start(workspace, home).snapshots.take([])).toBe(id);
  rmSync(historyFolder(places), { recursive: true });
  expect([await snapshots.take([]), isKept(places, id)]).toEqual([id, true]);
});

test("snapshots go after 30 days, and the older half of them when the store is too large", async () => {
  const workspace = scratch();
  const { places, snapshots } = start(workspace);
  function take(text: string) {
    put(join(workspace, "a"), text);
    return snapshots.take([]);
  }
  const old = await take("old");
  age(historyFolder(places, "git/refs/snapshots"));
  const ids = [old, await take("one"), await take("two"), await take("three")];
  await pruneSnapshots(places);
  expect(ids.map((id) => isKept(places, id))).toEqual([false, true, true, true]);
  expect(await compareSnapshots(places, [[old, ids[1]]])).toEqual([undefined]);
  await pruneSnapshots(places, 0);
  expect([ids[1], ids[3]].map((id) => isKept(places, id))).toEqual([false, true]);
});

test("an old blob goes only if no session names it, wherever that session is", async () => {
  const { places } = start(scratch());
  const store = fileStore(places.weftHome);
  const log = store.create(places.workspace);
  const [kept, elsewhere] = await Promise.all(
    ["kept", "elsewhere", "orphan"].map((text) => log.blobs.put(Buffer.from(text))),
  );
  const naming = (id: string) => ({
    type: "message",
    message: { role: "user", content: [{ type: "text", text: id }], timestamp: 0 },
  });
  log.append(naming(kept));
  log.close();
  const moved = join(scratch(), "moved.jsonl");
  cpSync(log.file, moved);
  const other = store.open(moved);
  other.append(naming(elsewhere));
  other.close();
  const folder = join(places.weftHome, "blobs");
  age(folder);
  const fresh = await log.blobs.put(Buffer.from("fresh"));
  await pruneBlobs(places, new AbortController().signal);
  expect(readdirSync(folder).sort()).toEqual([kept, elsewhere, fresh].sort());
});
