import { describe, expect, test } from "vitest";
import { chooseModel, embedder } from "../../../src/providers/catalogue/choose.ts";
import { usualAddresses } from "../../../src/providers/catalogue/servers.ts";
import { chosen, HELLO, home, QUIETLY, serve } from "./setting.ts";

const LLAMA_CPP = {
  "/v1/models": { data: [{ id: "coder.gguf", owned_by: "llamacpp", meta: { n_ctx_train: 131_072 } }] },
  "/props": { default_generation_settings: { n_ctx: 4096 } },
};
const VLLM = { "/v1/models": { data: [{ id: "openai/gpt-oss-20b", owned_by: "vllm", max_model_len: 20_000 }] } };
const OLLAMA = {
  "/v1/models": {
    data: ["nomic-embed-text:latest", "idle:latest", "qwen3:8b"].map((id) => ({ id, owned_by: "library" })),
  },
  "/api/ps": { models: [{ name: "qwen3:8b", context_length: 4096 }] },
  "/api/show": {
    model_info: { "general.architecture": "qwen3", "qwen3.context_length": 40_960 },
    capabilities: ["tools"],
  },
};
const LM_STUDIO = {
  "/v1/models": { data: [{ id: "idle" }, { id: "loaded" }] },
  "/api/ps": { error: "Unexpected endpoint or method." },
  "/api/v1/models": {
    models: [
      { type: "llm", key: "idle", max_context_length: 131_072, loaded_instances: [] },
      {
        type: "llm",
        key: "loaded",
        max_context_length: 131_072,
        loaded_instances: [{ id: "loaded", config: { context_length: 6000 } }],
      },
    ],
  },
};

const finding = (...servers: { url: string }[]) =>
  home({}, { WEFT_LOCAL_SERVERS: servers.map(({ url }) => url).join() });

describe.each([
  { provider: "llama.cpp", routes: LLAMA_CPP, id: "coder.gguf", contextWindow: 4096 },
  { provider: "vllm", routes: VLLM, id: "openai/gpt-oss-20b", contextWindow: 20_000 },
  { provider: "lm-studio", routes: LM_STUDIO, id: "loaded", contextWindow: 6000 },
  { provider: "ollama", routes: OLLAMA, id: "qwen3:8b", contextWindow: 32_768 },
])("$provider", ({ routes, ...expected }) => {
  test("is found with the window that it really has, and found again by the name that the session keeps", async () => {
    const places = finding(await serve(routes));
    expect(await chosen(places)).toMatchObject({ model: expected, warnings: [] });
    expect((await chosen(places, { name: `${expected.provider}/${expected.id}` })).model).toMatchObject(expected);
  });

  test.each(["", "/", "/v1", "/v1/chat/completions"])("is asked through --base-url ending in '%s'", async (path) => {
    const { url } = await serve(routes);
    expect((await chosen(home(), { baseUrl: url.replace("http://", "") + path })).model).toMatchObject(expected);
  });

  test("is asked for a window that models.json leaves out", async () => {
    const mine = {
      baseUrl: `${(await serve(routes)).url}/v1`,
      api: "openai-completions",
      models: [{ id: expected.id }],
    };
    expect((await chosen(home({ "models.json": { providers: { mine } } }))).model.contextWindow).toBe(
      expected.contextWindow,
    );
  });
});

test("Ollama is told the window through its own API, up to the model's limit", async () => {
  const server = await serve(OLLAMA);
  const { provider, warnings } = await chosen(finding(server), { name: "idle", contextWindow: 100_000 });
  await provider.complete(HELLO, QUIETLY);
  expect(server.seen.at(-1)?.path).toBe("/api/chat");
  expect(JSON.parse(server.seen.at(-1)?.body ?? "")).toMatchObject({
    model: "idle:latest",
    options: { num_ctx: 40_960 },
  });
  expect(warnings).toEqual([expect.stringContaining("40,960")]);
});

test("--context-window can shrink a server's window but not stretch it", async () => {
  const baseUrl = (await serve(LLAMA_CPP)).url;
  expect(await chosen(home(), { baseUrl, contextWindow: 2000 })).toMatchObject({
    model: { contextWindow: 2000 },
    warnings: [],
  });
  expect(await chosen(home(), { baseUrl, contextWindow: 9000 })).toMatchObject({
    model: { contextWindow: 4096 },
    warnings: [expect.stringContaining("4,096")],
  });
});

test("a model that LM Studio has not loaded is not given its maximum", async () => {
  const choice = await chosen(finding(await serve(LM_STUDIO)), { name: "lmstudio/idle" });
  expect(choice).toMatchObject({
    model: { contextWindow: 4096 },
    warnings: [expect.stringContaining("has not loaded")],
  });
});

test("a web application on a usual port is not taken for a model server", async () => {
  const page = await serve({ "/v1/models": (_, response) => response.end("<html>") });
  const api = await serve({ "/v1/models": { data: [{ id: "sedan" }] } });
  const silent = await serve({ "/v1/models": () => {} });
  expect(await chooseModel({ places: finding(page, api, silent) })).toHaveProperty("none");
});

test("a model that the server lacks is refused with those it has", async () => {
  const places = finding(await serve(OLLAMA));
  await expect(chooseModel({ places, name: "ollama/qwen3:8" })).rejects.toThrow("Did you mean qwen3:8b?");
  await expect(chooseModel({ places, name: "vllm" })).rejects.toThrow("No vllm server answers");
});

test("a served id that starts like a vendor gets no vendor's key", async () => {
  const server = await serve(VLLM);
  const places = home({}, { OPENAI_API_KEY: "for-openai-only" });
  const { provider } = await chosen(places, { baseUrl: server.url, name: "openai/gpt-oss-20b" });
  await provider.complete(HELLO, QUIETLY);
  expect(server.seen.at(-1)?.path).toBe("/v1/chat/completions");
  expect(JSON.stringify(server.seen)).not.toContain("for-openai-only");
});

test.each(["/v1/chat/completions", "/v1/responses", "/v1/messages"])(
  "--base-url ending in %s speaks that API",
  async (path) => {
    const server = await serve(LLAMA_CPP);
    const { provider } = await chosen(home({}, { WEFT_API_KEY: "own-key" }), { baseUrl: server.url + path });
    await provider.complete(HELLO, QUIETLY);
    expect(server.seen.at(-1)?.path).toBe(path);
    expect(JSON.stringify(server.seen.at(-1)?.headers)).toContain("own-key");
  },
);

test("a server that is still loading its model is not taken for a wrong address", async () => {
  const { url } = await serve({ "/v1/models": (_, response) => response.writeHead(503).end() });
  await expect(chooseModel({ places: home(), baseUrl: url })).rejects.toThrow(/HTTP 503.*try again in a moment/);
});

test("a server that lists nothing works once its model is named", async () => {
  const { url, close } = await serve({});
  expect(await chosen(home(), { baseUrl: url, name: "m" })).toMatchObject({
    model: { provider: "custom", id: "m" },
    warnings: [expect.stringContaining("assumed")],
  });
  await expect(chooseModel({ places: home(), baseUrl: url })).rejects.toThrow(/answered HTTP 404.*--model/);
  close();
  await expect(chooseModel({ places: home(), baseUrl: url })).rejects.toThrow("ECONNREFUSED");
});

test.each([
  [undefined, "127.0.0.1:11434"],
  ["0.0.0.0", "127.0.0.1:11434"],
  [":9000", "127.0.0.1:9000"],
  ["http://0.0.0.0:9000", "http://127.0.0.1:9000"],
  ["https://ollama.example", "https://ollama.example"],
])("OLLAMA_HOST=%s means %s", (host, address) => {
  expect(usualAddresses({ OLLAMA_HOST: host })).toContainEqual({ kind: "ollama", address });
});

test("embeddings come back in the order of their texts, over several requests", async () => {
  const server = await serve({
    "/v1/embeddings": (_, response) => {
      const { input } = JSON.parse(server.seen.at(-1)?.body ?? "");
      const data = input.map((text: string, index: number) => ({ index, embedding: [Number(text)] }));
      response.end(JSON.stringify({ data: data.reverse() }));
    },
  });
  const numbers = Array.from({ length: 25 }, (_, index) => index);
  const { embed } = await embedder({ places: home(), baseUrl: server.url, name: "e5" });
  expect((await embed(numbers.map(String))).flat()).toEqual(numbers);
});
