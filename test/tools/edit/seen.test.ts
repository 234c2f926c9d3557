import { expect, test } from "vitest";
import { toolbox } from "../toolbox.ts";

const days = Array.from({ length: 400 }, (_, n) => `day ${n}\n`);
const diary = { f: days.join("") };
const overwrite = { path: "f", content: "new\n" };

test("a file that was never read is not replaced, by write or by a patch", async () => {
  const { call, text } = await toolbox(diary);
  const patch = "*** Begin Patch\n*** Delete File: f\n*** Add File: f\n+new\n*** End Patch";
  expect((await call("write", overwrite)).text).toContain("lose 400 lines that you have not seen, from line 1 on");
  expect((await call("apply_patch", { patch })).text).toContain("not seen");
  expect(text("f")).toBe(diary.f);
});

test("nor is one that was read in part, until the rest is read", async () => {
  const { call, text } = await toolbox(diary);
  await call("read", { path: "f", limit: 20 });
  await call("edit", { path: "f", oldText: "y 399", newText: "y end" });
  expect((await call("write", overwrite)).text).toContain("379 lines that you have not seen, from line 21 on");
  await call("read", { path: "f", offset: 21, limit: 379 });
  await call("write", overwrite);
  expect(text("f")).toBe("new\n");
});

test.each([
  ["lines that repeat", "0,0\n".repeat(400), { limit: 20 }],
  ["a line that was cut", "word ".repeat(20_000), {}],
  ["data that was left out", `<img src="data:image/png;base64,${"aB3+".repeat(500)}">\n`, {}],
])("%s do not count as seen", async (_, content, range) => {
  const { call } = await toolbox({ f: content });
  await call("read", { path: "f", ...range });
  expect((await call("write", overwrite)).text).toContain("not seen");
});

test("text counts however it was shown, and what stays need not be seen", async () => {
  const { call } = await toolbox({ ...diary, empty: "\n", kept: "a\r\n" });
  await call("bash", { command: "cat f" });
  for (const input of [overwrite, { path: "empty", content: "a" }, { path: "kept", content: "a\nb\n" }]) {
    expect((await call("write", input)).text).toMatch(/^Replaced/);
  }
});
