import { homedir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { chooseModel } from "../../src/providers/catalogue/choose.ts";
import { HELLO, QUIETLY } from "../providers/catalogue/setting.ts";
import { expectMainJob } from "./main-job.ts";
import { LIVE_HOME, MODEL, QUICK_MODEL } from "./rig.ts";

test("the embedded model changes a file, and reuses its KV cache", () =>
  expectMainJob(LIVE_HOME, ["--local", "--model", MODEL], "node-llama-cpp"));

test("the embedded model reports an overflow, can be cancelled, and answers afterwards", async () => {
  const places = { workspace: process.cwd(), userHome: homedir(), weftHome: LIVE_HOME, piHome: "", env: process.env };
  const choice = await chooseModel({ places, name: QUICK_MODEL, contextWindow: 512 });
  if ("none" in choice) throw new Error(choice.none);
  const { complete, close } = choice.provider;
  onTestFinished(() => close?.());

  expect(await complete({ ...HELLO, system: "word ".repeat(600) }, QUIETLY)).toMatchObject({
    failure: { kind: "overflow", window: 512 },
  });

  const control = new AbortController();
  const cancelled = await complete(HELLO, {
    signal: control.signal,
    onProgress: ({ type }) => type === "text" && control.abort(),
  });
  expect(cancelled).toMatchObject({ message: { stopReason: "aborted", content: [{ type: "text" }] } });

  const answered = await complete({ ...HELLO, maxOutputTokens: 3, prefill: "Well" }, QUIETLY);
  expect(answered).toMatchObject({
    message: { stopReason: "length", content: [{ text: expect.stringMatching(/^Well./) }] },
  });
});
