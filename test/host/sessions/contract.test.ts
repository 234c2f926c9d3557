import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { memoryStore } from "../../../src/host/sessions/memory.ts";
import { fileStore } from "../../../src/host/sessions/store.ts";
import type { Entry } from "../../../src/log/entries.ts";
import { UsageError } from "../../../src/parse/parse.ts";
import { scratch } from "../../support/scratch.ts";
import { checkpoint, said, words } from "./drafts.ts";

describe.each([
  ["files", () => fileStore(scratch())],
  ["memory", () => memoryStore()],
])("a store in %s", (_, newStore) => {
  function started(...texts: string[]) {
    const store = newStore();
    const log = store.create("/orchard");
    return { store, log, ids: texts.map((text) => log.append(said(text)).id) };
  }

  test("saves nothing until the first message, and then what came before it", () => {
    const { store, log } = started();
    log.append({ type: "session_info", name: "Pears" });
    expect(store.list()).toEqual([]);
    log.append(said("Count\nthem."));
    log.close();
    expect(store.list("/orchard")).toMatchObject([{ id: log.header.id, name: "Pears", firstPrompt: "Count them." }]);
    expect(store.peek(store.latest("/orchard") ?? "").recent()).toEqual(log.recent());
  });

  test("opens by the start of an id, and says when a ref names nothing", () => {
    const { store, log } = started("a");
    log.close();
    expect(store.peek(log.header.id.slice(0, 5).toUpperCase()).header).toEqual(log.header);
    for (const ref of ["nothing", "", "no/such.jsonl"]) expect(() => store.open(ref)).toThrow(UsageError);
  });

  test("refuses a start that several ids share", () => {
    const store = newStore();
    const starts = Array.from({ length: 17 }, () => {
      const log = store.create("/orchard");
      log.append(said("a"));
      log.close();
      return log.header.id.slice(0, 1);
    });
    const shared = starts.find((start, index) => starts.indexOf(start) !== index) ?? "";
    expect(() => store.peek(shared)).toThrow(/Give more of it/);
  });

  test("gives a second opener a fork and says so, until the first has closed", () => {
    const { store, log } = started("a");
    const second = store.open(log.header.id);
    second.append(said("theirs"));
    log.append(said("ours"));
    expect(second.warnings).toEqual([expect.stringMatching(/in use.*fork/)]);
    expect(second.header.ancestors).toEqual([log.header.id]);
    expect(words(second.entries())).toEqual(["a", "theirs"]);
    second.close();
    log.close();
    const again = store.open(log.header.id);
    expect([again.header.id, again.warnings, words(again.entries())]).toEqual([log.header.id, [], ["a", "ours"]]);
    again.close();
    expect(() => again.append(said("late"))).toThrow(/closed/);
  });

  test("keeps a peek apart from the session", () => {
    const { store, log } = started("a");
    const peeked = store.peek(log.header.id);
    peeked.append(said("aside"));
    log.append(said("b"));
    log.close();
    expect(words(peeked.recent())).toEqual(["a", "aside"]);
    expect(words(store.peek(log.header.id).entries())).toEqual(["a", "b"]);
  });

  test("forks all of the active branch, a part of it, or none, with its blobs", async () => {
    const { store, log, ids } = started("a", "b", "abandoned");
    const blob = await log.blobs.put(Buffer.from("output"));
    log.moveTo(ids[1] ?? null);
    log.append(said("c"));
    const forks = [undefined, ids[0], null].map((leafId) => store.fork(log, "/orchard", leafId));
    expect(forks.map((fork) => words(fork.entries()))).toEqual([["a", "b", "c"], ["a"], []]);
    expect(await forks[0]?.blobs.get(blob)).toEqual(Buffer.from("output"));
    expect(() => store.fork(log, "/orchard", ids[2])).toThrow(UsageError);
    expect(() => log.moveTo("nowhere")).toThrow(UsageError);
    for (const each of [log, ...forks]) each.close();
  });

  test("leaves a subagent's log out of lists, but opens it by id", () => {
    const { store, log } = started("a");
    const child = store.create("/orchard", log);
    child.append(said("task"));
    child.close();
    log.close();
    expect(store.list().map((session) => session.id)).toEqual([log.header.id]);
    expect(store.peek(child.header.id).header).toMatchObject({ subagent: true, ancestors: [log.header.id] });
  });

  test("gives the same bytes one id, whether put or streamed", async () => {
    const { blobs } = started().log;
    const stream = blobs.stream();
    for (const part of ["pe", "ars"]) stream.write(Buffer.from(part));
    expect(await stream.end()).toBe(await blobs.put(Buffer.from("pears")));
    expect(await blobs.get(await blobs.put(new Uint8Array()))).toHaveLength(0);
    for (const id of ["0".repeat(64), "../sessions", ""]) expect(await blobs.get(id)).toBeUndefined();
  });

  test("agrees with the whole branch after any appends, moves, checkpoints, forks and reopenings", () => {
    const store = newStore();
    const step = fc.tuple(
      fc.constantFrom("say", "say", "say", "move", "checkpoint", "reopen", "fork"),
      fc.nat(),
      fc.nat(),
    );
    fc.assert(
      fc.property(fc.array(step, { maxLength: 30, size: "max" }), (steps) => {
        let log = store.create("/orchard");
        let all: Entry[] = [log.append(said("first"))];
        const branchTo = (id: string | null): Entry[] => {
          const entry = all.find((each) => each.id === id);
          return entry ? [...branchTo(entry.parentId), entry] : [];
        };
        const branch = () => branchTo(all.at(-1)?.id ?? null);
        for (const [kind, a, b] of steps) {
          const onBranch = (n: number) => branch()[n % (branch().length + 1)]?.id;
          if (kind === "move") log.moveTo(all[a % all.length]?.id ?? null);
          if (kind === "reopen" || kind === "fork") {
            log.close();
            log = kind === "fork" ? store.fork(log, "/orchard") : store.open(log.header.id);
            if (kind === "fork") all = branch();
          }
          const draft =
            kind === "checkpoint"
              ? checkpoint(onBranch(a) ?? "unknown", [onBranch(b) ?? []].flat())
              : said("x".repeat(b % 9000));
          all.push(log.append(draft));
        }
        log.close();

        const whole = branch();
        const cut = whole.findLastIndex((entry) => entry.type === "compaction");
        const newest = whole[cut]?.type === "compaction" ? whole[cut] : undefined;
        const kept = whole.findIndex((entry) => entry.id === newest?.firstKeptEntryId);
        const expected = whole.filter(
          (entry, index) => index >= (kept < 0 ? cut : kept) || newest?.details?.needs.includes(entry.id),
        );
        const ids = (entries: Iterable<Entry>) => [...entries].map((entry) => entry.id);
        expect(ids(log.recent())).toEqual(ids(expected));
        expect(ids(log.history())).toEqual(ids(whole).reverse());
        expect(ids(log.entries())).toEqual(ids(all));
        expect(log.warnings).toEqual([]);
      }),
    );
  });
});
