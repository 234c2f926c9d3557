import { readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { treeOf } from "../../../src/log/tree.ts";
import { scratch } from "../../support/scratch.ts";
import { checkpoint, HEADER, jsonl, record, said, words } from "./drafts.ts";

function saved(content: string | Uint8Array) {
  const home = scratch({ "session.jsonl": content });
  return { store: fileStore(home), file: join(home, "session.jsonl") };
}

test("a torn last line is reported once, and closed off before the next entry", () => {
  const { store, file } = saved(jsonl([HEADER, record("a", null), record("b", "a")]));
  truncateSync(file, statSync(file).size - 10);
  const log = store.open(file);
  expect(log.warnings).toEqual([expect.stringContaining("cut short")]);
  log.append(said("c"));
  log.close();
  const again = store.peek(file);
  expect([words(again.recent()), again.warnings]).toEqual([["a", "c"], []]);
});

test("every prefix of a log opens, loses no whole entry, and can be continued", () => {
  const whole = Buffer.from(jsonl([HEADER, record("a", null, "梨"), record("b", "a")]));
  const ends = [...whole.keys()].filter((index) => whole[index] === 0x0a);
  const { store, file } = saved("");
  for (let length = 0; length <= whole.length; length++) {
    writeFileSync(file, whole.subarray(0, length));
    const log = store.open(file, "/orchard");
    log.append(said("next"));
    log.close();
    const intact = ["梨", "b"].filter((_, index) => (ends[index + 1] ?? 0) <= length);
    expect(words(store.peek(log.file ?? "").recent())).toEqual([...intact, "next"]);
  }
});

test("a damaged line in the middle is skipped and reported, and the branch goes on behind it", () => {
  const { store, file } = saved(
    jsonl([HEADER, record("a", null), '{"type":"message","id":"b","par', record("c", "b")]),
  );
  const log = store.peek(file);
  expect(words(log.recent())).toEqual(["a", "c"]);
  expect(log.warnings).toEqual([expect.stringContaining("damaged line"), expect.stringContaining("joined")]);
});

test("a damaged header loses no entry, and leaves the file as it is", () => {
  const content = jsonl(["\0\0\0", record("a", null), record("b", "a")]);
  const { store, file } = saved(content);
  const log = store.open(file, "/orchard");
  log.close();
  expect(log.warnings[0]).toMatch(/damaged first line.*fork/);
  expect(words(store.peek(store.latest("/orchard") ?? "").recent())).toEqual(["a", "b"]);
  expect(readFileSync(file, "utf8")).toBe(content);
});

test("a parent that was never written is bridged with a warning, and a fork is whole again", () => {
  const chain = [record("a", null), record("b", "a"), record("c", "b"), record("d", "unknown"), record("e", "d")];
  const { store, file } = saved(jsonl([HEADER, ...chain]));
  const log = store.peek(file);
  expect([words(log.recent()), log.warnings.length]).toEqual([["a", "b", "c", "d", "e"], 1]);
  const fork = store.fork(log, "/orchard");
  fork.close();
  const copy = store.peek(fork.header.id);
  expect([words(copy.recent()), copy.warnings]).toEqual([["a", "b", "c", "d", "e"], []]);
});

test("a cycle ends, and a repeated id is reported", () => {
  const { store, file } = saved(jsonl([HEADER, record("a", "b"), record("b", "a"), record("a", "b", "again")]));
  const log = store.peek(file);
  expect(words(log.recent())).toEqual(["a", "b", "again"]);
  expect(log.warnings).toContainEqual(expect.stringContaining("share an id"));
});

test("the kept tail survives the loss of its first entry", () => {
  const compaction = { ...checkpoint("b"), id: "k", parentId: "c" };
  const { store, file } = saved(jsonl([HEADER, record("a", null), "{lost", record("c", "b"), compaction]));
  expect(store.peek(file).recent()).toMatchObject([{ id: "c" }, { id: "k", firstKeptEntryId: "c" }]);
});

test("U+2028 and U+2029 are escaped when written, and split nothing when read", () => {
  const { store, file } = saved(jsonl([HEADER, record("a", null, "x\u2028y")]));
  const log = store.open(file);
  log.append(said("p\u2028q\u2029r"));
  log.close();
  expect(readFileSync(file, "utf8")).toContain("p\\u2028q\\u2029r");
  expect(words(store.peek(file).recent())).toEqual(["x\u2028y", "p\u2028q\u2029r"]);
});

test("a file that is no session is refused and left alone", () => {
  for (const content of ["# Notes\n", '{"name":"pears"}\n{"name":"plums"}\n', "\n\nText"]) {
    const { store, file } = saved(content);
    expect(() => store.open(file)).toThrow(/is not a session/);
    expect(readFileSync(file, "utf8")).toBe(content);
  }
});

test("garbage between lines never throws, and never hides an entry", () => {
  const { store, file } = saved("");
  const garbage = fc.oneof(
    fc.uint8Array(),
    fc.json().map((json) => Buffer.from(json)),
  );
  fc.assert(
    fc.property(fc.array(garbage), (pieces) => {
      const lines = pieces.flatMap((piece, n) => [
        Buffer.from(jsonl([record(`${n}`, n ? `${n - 1}` : null)])),
        piece,
        Buffer.from("\n"),
      ]);
      writeFileSync(file, Buffer.concat([Buffer.from(jsonl([HEADER])), ...lines]));
      const log = store.peek(file);
      expect(words(log.recent())).toEqual(pieces.map((_, n) => `${n}`));
      expect(words(log.entries())).toEqual(words(log.recent()));
    }),
  );
});

test("with any links at all, the branch read from the end is the one that the tree shows", () => {
  const { store, file } = saved("");
  const id = fc.constantFrom(..."abcdefgh");
  fc.assert(
    fc.property(fc.array(fc.tuple(id, fc.option(id)), { minLength: 1, maxLength: 20 }), (links) => {
      writeFileSync(file, jsonl([HEADER, ...links.map(([own, parent], n) => record(own, parent, `${n}`))]));
      const log = store.peek(file);
      const paths = treeOf(log.entries()).map((node) => [node]);
      for (const path of paths) paths.push(...(path[0]?.children ?? []).map((child) => [child, ...path]));
      const toLeaf = paths
        .map((path) => words(path.map((node) => node.entry)))
        .find(([last]) => last === `${links.length - 1}`);
      expect(words(log.history())).toEqual(toLeaf);
    }),
  );
});
