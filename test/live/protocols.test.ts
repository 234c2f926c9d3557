import { afterAll, beforeAll, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { expectMainJob } from "./main-job.ts";
import { MODEL, startLlamaServer } from "./rig.ts";

let server: Awaited<ReturnType<typeof startLlamaServer>>;
beforeAll(async () => {
  server = await startLlamaServer(MODEL);
});
afterAll(() => server?.stop());

test.each([
  ["openai-completions", ""],
  ["openai-responses", "/v1/responses"],
  ["anthropic-messages", "/v1/messages"],
])("over %s, a real model changes a file and the second request is cached", (api, path) =>
  expectMainJob(scratch(), ["--base-url", server.url + path], api),
);
