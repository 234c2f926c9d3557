import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Progress } from "../../../../src/model/provider.ts";
import { chooseModel, listModels } from "../../../../src/providers/catalogue/choose.ts";
import { obtainWeights } from "../../../../src/providers/embedded/weights/obtain.ts";
import { defaultRepos, findWeights } from "../../../../src/providers/embedded/weights/weights.ts";
import { put } from "../../../support/scratch.ts";
import { chosen, HELLO, home, QUIETLY, serve } from "../../catalogue/setting.ts";
import { gguf, repository, sendRange } from "./hub.ts";

const MODEL = gguf(2048, 200_000);
const FILE = "/org/tiny/resolve/main/tiny-Q4_K_M.gguf";
const GB = 1024 ** 3;

async function hub(routes = {}, env = {}) {
  const server = await serve({
    ...repository("org/tiny", { "tiny-Q8_0.gguf": gguf(1024), "tiny-Q4_K_M.gguf": MODEL }),
    ...routes,
  });
  const places = home({}, { HF_ENDPOINT: server.url, ...env });
  const { weights } = await findWeights(places, "local/org/tiny");
  const downloads = () => server.seen.filter(({ path }) => path === FILE);
  return { server, places, weights, downloads, obtain: (options = QUIETLY) => obtainWeights(places, weights, options) };
}

describe("choosing", () => {
  test("the default grows with the machine's memory", () => {
    expect([2, 4, 8, 16, 32].map((size) => /[\d.]+[BM]/.exec(defaultRepos(size * GB)[0] ?? "")?.[0])).toEqual([
      "360M",
      "1.7B",
      "4B",
      "4B",
      "30B",
    ]);
  });

  test("a refusal is said plainly, the next smaller is taken, and nothing is downloaded yet", async () => {
    const smallest = defaultRepos().at(-1) ?? "";
    const server = await serve(repository(smallest, { "m.gguf": MODEL }));
    const places = home({}, { HF_ENDPOINT: server.url });
    const { model, warnings } = await chosen(places, { local: true, name: "anthropic/claude-opus-5" });
    expect(model).toMatchObject({ provider: "local", id: smallest });
    expect(warnings.join()).toMatch(
      new RegExp(`${defaultRepos()[0]} was refused \\(HTTP 404\\).*next smaller, ${smallest}`),
    );
    expect(readdirSync(places.weftHome)).toEqual([]);
  });

  test("a named model that is refused is not swapped, but the next smaller is offered", async () => {
    const [best, next] = defaultRepos();
    const places = home({}, { HF_ENDPOINT: (await serve({})).url });
    await expect(chooseModel({ places, name: `local/${best}` })).rejects.toThrow(
      `--model local/${next} is the next smaller`,
    );
  });

  test("an unreachable hub is not taken for a refusal", async () => {
    const { url, close } = await serve({});
    close();
    await expect(chooseModel({ places: home({}, { HF_ENDPOINT: url }), local: true })).rejects.toThrow(
      /cannot be reached.*GGUF file/,
    );
  });

  test("a file is taken by its path, with no more window than it was trained for, and again by the session's name", async () => {
    const places = home({ "my models/a.gguf": gguf(2048), "b.gguf": "<html>" });
    const { model } = await chosen(places, { name: "~/my models/a.gguf" });
    expect(model).toMatchObject({ id: join(places.userHome, "my models/a.gguf"), contextWindow: 2048 });
    expect((await chosen(places, { name: `local/${model.id}` })).model).toEqual(model);
    await expect(chooseModel({ places, name: "b.gguf" })).rejects.toThrow("not a GGUF file");
    await expect(chooseModel({ places, name: "c.gguf" })).rejects.toThrow("There is no file c.gguf");
    await expect(chooseModel({ places, name: "local/../up" })).rejects.toThrow("is no repository");
  });

  test("a quantization can be named", async () => {
    const { places } = await hub();
    expect((await findWeights(places, "local/org/tiny:q8_0")).weights.path).toMatch(/tiny-Q8_0\.gguf$/);
    await expect(findWeights(places, "local/org/tiny:Q2_K")).rejects.toThrow("has no Q2_K file");
  });
});

describe("downloading", () => {
  test("it reports progress, and afterwards the model needs no network", async () => {
    const { server, places, weights, obtain } = await hub();
    const progress: Progress[] = [];
    await obtain({ ...QUIETLY, onProgress: (event) => void progress.push(event) });
    expect(readFileSync(weights.path).equals(MODEL)).toBe(true);
    expect(progress.at(-1)).toMatchObject({ type: "download", done: MODEL.length, total: MODEL.length });
    server.close();
    expect((await chosen(places, { name: "local/org/tiny" })).model.contextWindow).toBe(2048);
    expect((await listModels(places))[0]).toMatchObject({ name: "local/org/tiny", usable: true });
  });

  test("a cut connection goes on from where it stopped", async () => {
    const { weights, obtain, downloads } = await hub({
      [FILE]: (request, response) => {
        if (request.headers.range) return sendRange(MODEL)(request, response);
        response.writeHead(200).end(MODEL.subarray(0, 50_000));
      },
    });
    await obtain();
    expect(downloads().map(({ headers }) => headers.range)).toEqual([undefined, "bytes=50000-"]);
    expect(readFileSync(weights.path).equals(MODEL)).toBe(true);
  });

  test("a server that ignores the range still gives the right file", async () => {
    const { weights, obtain } = await hub({ [FILE]: (_, response) => response.end(MODEL) });
    put(`${weights.path}.part`, MODEL.subarray(0, 1000));
    await obtain();
    expect(readFileSync(weights.path).equals(MODEL)).toBe(true);
  });

  test("a file with the wrong checksum is deleted", async () => {
    const { weights, obtain } = await hub({ [FILE]: sendRange(Buffer.alloc(MODEL.length)) });
    await expect(obtain()).rejects.toThrow("does not match its checksum");
    expect(readdirSync(dirname(weights.path))).toEqual([]);
  });

  test("a gated file names the remedy, and a failing server is given up on", async () => {
    await expect((await hub({ [FILE]: (_, response) => response.writeHead(401).end() })).obtain()).rejects.toThrow(
      /refused \(HTTP 401\).*HF_TOKEN/,
    );
    await expect((await hub({ [FILE]: (_, response) => response.writeHead(503).end() })).obtain()).rejects.toThrow(
      /stopped \(HTTP 503\)/,
    );
  });

  test("the token goes to the hub, and not to the host that it redirects to", async () => {
    const store = await serve({ "/blob": sendRange(MODEL) });
    const redirect = (_, response) => response.writeHead(302, { location: `${store.url}/blob` }).end();
    const { obtain, downloads } = await hub({ [FILE]: redirect }, { HF_TOKEN: "hf_secret" });
    await obtain();
    expect([downloads()[0]?.headers.authorization, store.seen[0]?.headers.authorization]).toEqual([
      "Bearer hf_secret",
      undefined,
    ]);
  });

  test("the proxy of the environment is used", async () => {
    const proxy = await serve({ "http://hub.example/api/models/org/tiny/tree/main": [] });
    const places = home({}, { HF_ENDPOINT: "http://hub.example", HTTP_PROXY: proxy.url });
    await expect(findWeights(places, "local/org/tiny")).rejects.toThrow("has no GGUF file");
  });

  test("two at once fetch it once", async () => {
    const { obtain, downloads } = await hub();
    await Promise.all([obtain(), obtain()]);
    expect(downloads()).toHaveLength(1);
  });

  test("cancelling leaves no model and no lock", async () => {
    const { weights, obtain } = await hub({
      [FILE]: (_, response) => response.writeHead(200).write(MODEL.subarray(0, 50_000)),
    });
    const control = new AbortController();
    const onProgress = ({ type }: Progress) => type === "download" && control.abort();
    await expect(obtain({ signal: control.signal, onProgress })).rejects.toThrow("aborted");
    expect([existsSync(weights.path), existsSync(`${weights.path}.lock`)]).toEqual([false, false]);
  });

  test("every shard of a split model is fetched, and the first is the one to load", async () => {
    const shards = {
      "Q4_0/m-00001-of-00002.gguf": MODEL,
      "Q4_0/m-00002-of-00002.gguf": gguf(1),
      "mmproj-Q4_K_M.gguf": gguf(1),
    };
    const { weights, obtain } = await hub(repository("org/tiny", shards));
    await obtain();
    expect(weights.path).toMatch(/m-00001-of-00002\.gguf$/);
    expect(readdirSync(dirname(weights.path))).toEqual(["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"]);
  });
});

test("with no npm, the first request fails with the cause, and a cancelled one is only aborted", async () => {
  const { provider } = await chosen(home({ "a.gguf": MODEL }, { PATH: "" }), { name: "a.gguf" });
  expect(await provider.complete(HELLO, QUIETLY)).toEqual({
    failure: { kind: "invalid", message: expect.stringContaining("could not be installed") },
  });
  expect(await provider.complete(HELLO, { ...QUIETLY, signal: AbortSignal.abort() })).toMatchObject({
    message: { stopReason: "aborted" },
  });
});
