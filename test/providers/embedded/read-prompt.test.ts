import { expect, test } from "vitest";
import { readPrompt } from "../../../src/providers/embedded/read-prompt.ts";

async function read(length: number, cached: number) {
  const evaluated = [];
  const shown = [];
  const sequence = {
    nextTokenIndex: cached,
    adaptStateToTokens: async () => {},
    evaluateWithoutGeneratingNewTokens: async (tokens) => void evaluated.push(...tokens),
  };
  const options = {
    signal: new AbortController().signal,
    onProgress: ({ done, total }) => shown.push(`${done}/${total}`),
  };
  const reused = await readPrompt(sequence, [...Array(length).keys()], 2, options);
  return { reused, evaluated, shown };
}

test("a long prompt shows its progress from start to end, over the tokens that were not cached", async () => {
  expect(await read(13, 3)).toEqual({
    reused: 3,
    evaluated: [3, 4, 5, 6, 7, 8, 9, 10, 11],
    shown: ["0/9", "2/9", "4/9", "6/9", "8/9", "9/9"],
  });
});

test("a short addition shows none", async () => {
  expect(await read(13, 9)).toEqual({ reused: 9, evaluated: [9, 10, 11], shown: [] });
});
