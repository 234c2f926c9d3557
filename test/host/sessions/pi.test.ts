import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { scratch } from "../../support/scratch.ts";
import { HEADER, jsonl, record, said, words } from "./drafts.ts";

function saved(content: string | Uint8Array) {
  const home = scratch({ "pi.jsonl": content });
  return { store: fileStore(home), file: join(home, "pi.jsonl") };
}

const recordsIn = (file = "") =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const unlinked = (content: string) => ({ type: "message", timestamp: "", message: { role: "user", content } });
const VERSION_1 = jsonl([
  { ...HEADER, version: undefined },
  unlinked("a"),
  unlinked("b"),
  { type: "compaction", summary: "So far.", firstKeptEntryIndex: 2, tokensBefore: 9 },
  unlinked("c"),
]);

test("version 1 is chained in order, with the same ids at every reading", () => {
  const { store, file } = saved(VERSION_1);
  expect(words(store.peek(file).recent())).toEqual(["b", "compaction", "c"]);
  expect([...store.peek(file).entries()]).toEqual([...store.peek(file).entries()]);
});

test("an older file is never rewritten: it goes on as a new file of version 3", () => {
  const { store, file } = saved(VERSION_1);
  const log = store.open(file, "/orchard");
  log.append(said("d"));
  log.close();
  expect(log.warnings).toEqual([expect.stringMatching(/version 1.*fork/)]);
  expect(readFileSync(file, "utf8")).toBe(VERSION_1);
  expect(recordsIn(log.file)[0]).toMatchObject({ version: 3, parentSession: file });
  expect(words(store.peek(store.latest("/orchard") ?? "").entries())).toEqual(["a", "b", "compaction", "c", "d"]);
});

test("version 2 keeps its branches, and its hook messages become custom ones", () => {
  const hook = {
    ...record("h", "a"),
    message: { role: "hookMessage", customType: "lint", content: "Clean.", display: true },
  };
  const { store, file } = saved(jsonl([{ ...HEADER, version: 2 }, record("a", null), record("b", "a"), hook]));
  const log = store.open(file);
  log.close();
  expect(words(log.recent())).toEqual(["a", "custom_message"]);
  expect(recordsIn(log.file).at(-1).message.role).toBe("custom");
});

test("a fork copies whole what weft does not understand", () => {
  const entries = [
    record("a", null),
    { customType: "plan", data: { step: 2 }, type: "custom", id: "b", parentId: "a" },
    {
      type: "compaction",
      id: "c",
      parentId: "b",
      summary: "",
      firstKeptEntryId: "a",
      details: { readFiles: ["x"] },
      fromHook: true,
    },
  ];
  const { store, file } = saved(jsonl([HEADER, ...entries]));
  const fork = store.fork(store.peek(file), "/orchard");
  fork.close();
  expect(recordsIn(fork.file).slice(1)).toEqual(entries);
});

const CLEAN = jsonl([HEADER, record("a", null, "梨"), record("b", "a")]);

test.each([
  ["a byte order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["blank lines", CLEAN.replaceAll("\n", "\n \n\n")],
  ["no final newline", CLEAN.trimEnd()],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
])("a session saved with %s continues like a clean one", (_, content) => {
  const { store, file } = saved(content);
  const log = store.open(file);
  log.append(said("c"));
  log.close();
  const again = store.peek(log.file ?? "");
  expect([words(again.recent()), again.warnings]).toEqual([["梨", "b", "c"], []]);
});
