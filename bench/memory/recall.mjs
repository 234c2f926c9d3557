// Measures memory retrieval on set.json, by keyword alone and with an OpenAI-compatible embedding endpoint.
// Usage: node bench/memory/recall.mjs [BASE_URL [MODEL]]
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createJiti } from "jiti";

const { openMemory } = await createJiti(import.meta.url).import("../../src/sources/memory/memory.ts");
const { memories, prompts } = JSON.parse(readFileSync(new URL("set.json", import.meta.url), "utf8"));
const [baseUrl, model = "default"] = process.argv.slice(2);

async function embed(input) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(`${baseUrl}/embeddings`, {
    method: "POST",
    headers,
    body: JSON.stringify({ model, input }),
  });
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return (await response.json()).data.map(({ embedding }) => embedding);
}

/** A warning means that retrieval fell back to keywords, which would spoil the figures. */
function fail(message) {
  throw new Error(message);
}

async function answer(memory) {
  const results = [];
  for (const each of prompts) {
    const notices = await memory.retrieve(each.prompt, { tokens: 1000, loaded: new Set() });
    const found = notices.map(({ content }) => content[0].text);
    results.push({
      ...each,
      sent: found.length,
      right: each.wanted ? found.includes(memories[each.wanted]) : found.length === 0,
    });
  }
  return results;
}

function scores(results) {
  const share = (some) => `${some.filter(({ right }) => right).length}/${some.length}`;
  const labelled = results.filter(({ wanted }) => wanted);
  const kinds = [...new Set(labelled.map(({ kind }) => kind))];
  return {
    "recall at 5": share(labelled),
    ...Object.fromEntries(kinds.map((kind) => [kind, share(labelled.filter((each) => each.kind === kind))])),
    "mean sent": (labelled.reduce((sum, { sent }) => sum + sent, 0) / labelled.length).toFixed(1),
    "rightly none": share(results.filter(({ wanted }) => !wanted)),
  };
}

const folder = realpathSync(mkdtempSync(join(tmpdir(), "weft-recall-")));
try {
  const places = { workspace: folder, userHome: folder, weftHome: folder, piHome: folder, env: {} };
  const byKeyword = openMemory(places, undefined, fail);
  for (const text of Object.values(memories)) await byKeyword.save(text);
  const methods = { BM25: byKeyword, ...(baseUrl && { joined: openMemory(places, embed, fail) }) };
  const table = {};
  for (const [method, memory] of Object.entries(methods)) {
    const results = await answer(memory);
    for (const half of ["tuning", "test"])
      table[`${method}, ${half}`] = scores(results.filter((each) => each.half === half));
  }
  console.table(table);
} finally {
  rmSync(folder, { recursive: true });
}
