import { chmodSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { structuredPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diskFiles } from "../../../src/host/files.ts";
import { PatchError, parsePatch } from "../../../src/tools/edit/patch-grammar.ts";
import { put } from "../../support/scratch.ts";
import { toolbox } from "../toolbox.ts";

const patchOf = (...lines) => ({ patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

async function patched(before, ...lines) {
  const { call, text } = await toolbox({ f: before });
  const result = await call("apply_patch", patchOf("*** Update File: f", ...lines));
  return result.isError ? result.text : text("f");
}

test("adds, updates, moves and deletes in one call, naming every path beforehand", async () => {
  const { call, text, root, intent } = await toolbox({ a: "1\n2\n", run: "x\n", old: "gone\n" });
  chmodSync(join(root, "run"), 0o755);
  const input = patchOf(
    ...["*** Add File: d/new", "+hi", "", "*** Update: a", "@@", " 1", "-2", "+3"],
    ...["*** Update File: run", "*** Move to: bin/run", "*** Delete File: old"],
  );
  expect(intent("apply_patch", input).writes).toEqual(
    ["d/new", "a", "run", "bin/run", "old"].map((path) => join(root, path)),
  );
  const { details } = await call("apply_patch", input);
  expect([text("d/new"), text("a"), text("bin/run")]).toEqual(["hi\n", "1\n3\n", "x\n"]);
  expect(statSync(join(root, "bin/run")).mode & 0o100).toBe(0o100);
  expect(details.files.map(({ action }) => action)).toEqual(["changed", "changed", "deleted", "changed", "deleted"]);
  expect(existsSync(join(root, "old"))).toBe(false);
});

test("changes nothing when a later hunk misses, or a file to add exists", async () => {
  const { call, text } = await toolbox({ a: "1\n", b: "let total = 2;\n" });
  const first = ["*** Update File: a", "-1", "+9"];
  const miss = await call("apply_patch", patchOf(...first, "*** Update File: b", "-let total = 3;", "+x"));
  expect(miss.text).toMatch(/^b: Hunk 1 does not match.*let total = 2;/s);
  expect((await call("apply_patch", patchOf(...first, "*** Add File: b", "+x"))).text).toContain("exists already");
  expect(text("a")).toBe("1\n");
});

test("takes back its writes when one of them fails", async () => {
  const write = (path, bytes) =>
    path.endsWith("full") ? Promise.reject(new Error("no room")) : diskFiles.write(path, bytes);
  const { call, text, root } = await toolbox({ a: "1\n" }, { files: { ...diskFiles, write } });
  const input = patchOf("*** Update File: a", "-1", "+2", "*** Add File: b", "+x", "*** Add File: full", "+x");
  expect((await call("apply_patch", input)).text).toBe("full cannot be written: no room. Nothing was changed");
  expect([text("a"), existsSync(join(root, "b"))]).toEqual(["1\n", false]);
});

test("keeps line endings, the mark and the lack of a final newline", async () => {
  expect(await patched("\ufeffa\r\nb\nc\r\n", "-a", "+x", "+y", " b")).toBe("\ufeffx\r\ny\r\nb\nc\r\n");
  expect(await patched("a\r\nb", "-b", "+c")).toBe("a\r\nc");
  expect(await patched("a\r\nb", " b", "+c")).toBe("a\r\nb\r\nc");
});

test("goes by anchors and the end-of-file mark", async () => {
  const file = "def a():\n  pass\ndef b():\n  pass\n";
  const second = "def a():\n  pass\ndef b():\n  go()\n";
  expect(await patched(file, "@@ def b():", "-  pass", "+  go()")).toBe(second);
  expect(await patched(file, "-  pass", "+  go()", "*** End of File")).toBe(second);
  expect(await patched(file, "@@ def c():", "-  pass", "+  go()")).toContain("does not match in one place");
});

test("reads unified headers, bare blank lines and spaces for tabs", async () => {
  expect(await patched("a\n\nb\n", "--- a/f", "+++ b/f", "@@ -1,3 +1,3 @@", " a", "", "-b", "+c")).toBe("a\n\nc\n");
  expect(await patched("{\n\tit’s\n}\n", " {", "     it's", "+    more")).toBe("{\n\tit’s\n\tmore\n}\n");
});

test("refuses a patch that was cut off", () => {
  expect(() => parsePatch("*** Begin Patch\n*** Delete File: a")).toThrow("ends with *** End Patch");
});

test("any text either parses or is refused with its line", () => {
  const line = fc.oneof(
    fc.constantFrom("*** Add File: a", "*** Update File: b", "*** Delete: c", "*** Move to: d", "*** Add File:"),
    fc.constantFrom("*** End of File", "*** End Patch", "@@", "@@ x", "", "+a", "-b", " c", "--- a/b"),
    fc.string({ unit: "binary" }),
  );
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      try {
        return parsePatch(patchOf(...lines).patch).every(({ path }) => path.length > 0);
      } catch (error) {
        return error instanceof PatchError && /^Line \d+ of the patch/.test(error.message);
      }
    }),
    { numRuns: 2000 },
  );
});

test("the diff of any two files turns one into the other", async () => {
  const { call, text, root } = await toolbox();
  const file = fc.array(fc.constantFrom("a", "", " b", "+c", "-- d", "@@", "*** End Patch"), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(file, file, fc.constantFrom("\n", "\r\n"), async (before, after, ending) => {
      const joined = (lines, end) => lines.map((line) => line + end).join("");
      const [hunk] = structuredPatch("", "", joined(before, "\n"), joined(after, "\n"), "", "", { context: 99 }).hunks;
      fc.pre(hunk !== undefined);
      put(join(root, "f"), joined(before, ending));
      await call("apply_patch", patchOf("*** Update File: f", "@@", ...hunk.lines));
      expect(text("f")).toBe(joined(after, ending));
    }),
  );
});
