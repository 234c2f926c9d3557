import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { fileTape } from "../../../src/host/sessions/file-tape.ts";
import { pathSource } from "../../../src/host/sessions/lines.ts";
import { fileStore } from "../../../src/host/sessions/store.ts";
import type { Draft } from "../../../src/log/entries.ts";
import { recentOf } from "../../../src/log/recent.ts";
import type { SessionStore } from "../../../src/log/store.ts";
import { scratch } from "../../support/scratch.ts";
import { checkpoint, HEADER, jsonl, record, said, words } from "./drafts.ts";

function session(store: SessionStore, cwd: string, ...drafts: Draft[]) {
  const log = store.create(cwd);
  for (const draft of drafts) log.append(draft);
  log.close();
  return { id: log.header.id, file: log.file ?? "" };
}

test("files and folders are private, and a closed session leaves only its file", async () => {
  const home = join(scratch(), "home");
  const store = fileStore(home);
  const { file } = session(store, "/orchard", said("a"));
  const blob = join(home, "blobs", await store.peek(file).blobs.put(Buffer.from("x")));
  const modes = [home, dirname(file), dirname(blob), file, blob].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o700, 0o600, 0o600]);
  expect([readdirSync(dirname(file)).length, readdirSync(dirname(blob)).length]).toEqual([1, 1]);
});

test("folders whose names look alike keep their sessions apart", () => {
  const store = fileStore(scratch());
  const folders = ["/x/a-b", "/x/a/b", "/y/b", "/x/项目", "/x/文档"];
  for (const folder of folders) session(store, folder, said(folder));
  for (const folder of folders) expect(store.list(folder).map((each) => each.firstPrompt)).toEqual([folder]);
  expect(store.list()).toHaveLength(folders.length);
});

test("a folder is known by its real path, and by the header rather than by where the file lies", () => {
  const root = scratch();
  mkdirSync(join(root, "real"));
  symlinkSync(join(root, "real"), join(root, "link"));
  const store = fileStore(join(root, "home"));
  const { file } = session(store, join(root, "link"), said("a"));
  writeFileSync(join(dirname(file), "stray.jsonl"), jsonl([HEADER, record("a", null)]));
  expect(store.list(join(root, "real")).map((each) => each.file)).toEqual([file]);
});

test("the latest session is the one last changed", () => {
  const store = fileStore(scratch());
  const [older, newer] = [session(store, "/orchard", said("a")), session(store, "/orchard", said("b"))];
  utimesSync(newer.file, 1000, 1000);
  expect([store.latest("/orchard"), store.latest("/elsewhere")]).toEqual([older.file, undefined]);
});

test("a list finds a name given in the middle of a long session, through reopening and renaming", () => {
  const store = fileStore(scratch());
  const filling = [3000, 3000, 3000, 40_000, 10, 5000].map((length) => said("x".repeat(length)));
  const { file } = session(store, "/orchard", said("a"), { type: "session_info", name: "Pears" });
  let name = "Pears";
  for (const draft of [...filling, { type: "session_info", name: "Plums" } as const, ...filling]) {
    const log = store.open(file);
    log.append(draft);
    log.close();
    if (draft.type === "session_info") name = draft.name;
    expect(store.list()[0]?.name).toBe(name);
  }
});

function compactedOften(store: SessionStore) {
  const log = store.create("/orchard");
  const carried = log.append(said(`image ${"A".repeat(100_000)}`)).id;
  for (let round = 0; round < 100; round++) {
    log.append(said("x".repeat(20_000)));
    log.append(checkpoint(log.append(said("kept")).id, [carried]));
  }
  log.close();
  return log;
}

test("after 100 checkpoints what they carry is stored once, and resuming reads little else, in a fork too", () => {
  const store = fileStore(scratch());
  const log = compactedOften(store);
  const fork = store.fork(log, "/another/orchard");
  fork.close();
  for (const file of [log.file ?? "", fork.file ?? ""]) {
    expect(readFileSync(file, "utf8").split("image A")).toHaveLength(2);
    const source = pathSource(file);
    let bytesRead = 0;
    const read = (start: number, length: number) => {
      bytesRead += length;
      return source.read(start, length);
    };
    const [leaf] = log.history();
    const recent = recentOf(fileTape({ ...source, read }, 0, expect.fail), leaf?.id ?? null, expect.fail);
    expect(words(recent).map((text) => text.slice(0, 5))).toEqual(["image", "kept", "compa"]);
    expect(bytesRead).toBeLessThan(source.size() / 10);
  }
});

test("offsets that an edit has made wrong are not trusted", () => {
  const store = fileStore(scratch());
  const { file = "" } = compactedOften(store);
  writeFileSync(file, readFileSync(file, "utf8").replace("\n", `\n${jsonl([record("inserted", null)])}`));
  expect(words(store.peek(file).recent())[0]).toMatch(/^image/);
});

test("150,000 entries open without recursion", { timeout: 60_000 }, () => {
  const entries = Array.from({ length: 150_000 }, (_, n) => ({
    type: "label",
    id: `${n}`,
    parentId: n ? `${n - 1}` : null,
  }));
  const home = scratch({ "long.jsonl": jsonl([HEADER, ...entries]) });
  expect(fileStore(home).peek(join(home, "long.jsonl")).recent()).toHaveLength(150_000);
});

test("a fork that is written in many batches is whole, in memory and in its file", () => {
  const entries = Array.from({ length: 5000 }, (_, n) => record(`e${n}`, n ? `e${n - 1}` : null));
  const home = scratch({ "long.jsonl": jsonl([HEADER, ...entries]) });
  const store = fileStore(home);
  const fork = store.fork(store.peek(join(home, "long.jsonl")), home);
  const held = fork.recent();
  fork.close();
  expect(held.map(({ id }) => id)).toEqual(entries.map(({ id }) => id));
  expect(store.peek(fork.file ?? "").recent()).toEqual(held);
});

test("a line of 50 MB is saved and read back", { timeout: 60_000 }, () => {
  const store = fileStore(scratch());
  const { file } = session(store, "/orchard", said("a"), said("x".repeat(50e6)), said("b"));
  expect(words(store.peek(file).recent()).map((text) => text.length)).toEqual([1, 50e6, 1]);
});

test("a read-only session goes on as a fork", () => {
  const store = fileStore(scratch());
  const { file } = session(store, "/orchard", said("a"));
  chmodSync(file, 0o400);
  const log = store.open(file);
  log.close();
  expect([log.warnings, words(log.recent())]).toEqual([[expect.stringMatching(/read-only.*fork/)], ["a"]]);
});

test("a first message that cannot be saved throws, and is not taken as saved", () => {
  const log = fileStore(join(scratch({ home: "a file" }), "home")).create("/orchard");
  expect(() => log.append(said("a"))).toThrow(/could not be saved/);
  expect(log.recent()).toEqual([]);
});

test("a session of a newer weft is listed, refused, and left unlocked", () => {
  const store = fileStore(scratch());
  const { file } = session(store, "/orchard", said("a"), checkpoint(""));
  writeFileSync(file, readFileSync(file, "utf8").replace('"version":1', '"version":2'));
  expect(store.list()).toHaveLength(1);
  expect(() => store.open(file)).toThrow(/newer weft.*Update/);
  expect(readdirSync(dirname(file))).toHaveLength(1);
});
