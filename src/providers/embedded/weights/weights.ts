import { statSync } from "node:fs";
import { totalmem } from "node:os";
import { basename, join, resolve } from "node:path";
import { fetchJson } from "../../../host/http/fetch.ts";
import { expandHome, namesIn } from "../../../host/paths.ts";
import type { Places } from "../../../host/places.ts";
import type { Model } from "../../../model/model.ts";
import { UsageError } from "../../../parse/parse.ts";
import { describeModel } from "../../catalogue/describe.ts";
import { LOCAL } from "../../catalogue/vendors.ts";
import { peekGguf } from "./gguf.ts";
import { type HubFile, hubFetchOptions, hubUrl, listFiles } from "./hub.ts";
import { convertibleWindow, sourceFiles } from "./source-model.ts";

/** A model's GGUF file, and what must be fetched if it is not there yet. */
export type Weights = {
  id: string;
  path: string;
  trainedWindow?: number;
  missing?: { repo: string; files: HubFile[]; convert: boolean };
};

const GB = 1024 ** 3;

/**
 * Best first, each with the memory that a machine needs for its weights, its window and the user's other work.
 * All are Apache-2.0, trained to call tools, and use plain attention, whose KV cache can be cut back to any token.
 */
const DEFAULTS = [
  { repo: "unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF", memory: 30 * GB },
  { repo: "unsloth/Qwen3-4B-Instruct-2507-GGUF", memory: 7 * GB },
  { repo: "HuggingFaceTB/SmolLM3-3B", memory: 7 * GB },
  { repo: "unsloth/Qwen3-1.7B-GGUF", memory: 3.5 * GB },
  { repo: "HuggingFaceTB/SmolLM2-1.7B-Instruct", memory: 5 * GB },
  { repo: "HuggingFaceTB/SmolLM2-360M-Instruct", memory: 0 },
];

const QUANTIZATIONS = ["Q4_K_M", "Q4_0", "Q5_K_M", "Q8_0"];
const REPO = /^(\w[\w.-]*\/\w[\w.-]*)(?::(\w+))?$/;
const SHARD = /-\d{5}-of-(\d{5})\.gguf$/;

function machineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

export function defaultRepos(memory = machineMemory()): string[] {
  return DEFAULTS.filter((model) => model.memory <= memory).map(({ repo }) => repo);
}

export function embeddedModel({ id, trainedWindow }: Pick<Weights, "id" | "trainedWindow">, wanted?: number): Model {
  const memory = machineMemory();
  const affordable = memory >= 15 * GB ? 32_768 : memory >= 7 * GB ? 16_384 : 8192;
  const contextWindow = Math.min(wanted ?? affordable, trainedWindow ?? Number.POSITIVE_INFINITY);
  return describeModel({ provider: LOCAL, id }, { contextWindow });
}

function folderOf(places: Places, repo: string): string {
  return join(places.weftHome, "models", repo);
}

/** The file to load: the first shard of the `wanted` quantization, or else of the first in `QUANTIZATIONS`. */
function pickFile(names: readonly string[], wanted?: string): string | undefined {
  const models = names.filter(
    (name) => name.endsWith(".gguf") && !/mmproj/i.test(name) && (!SHARD.test(name) || name.includes("-00001-of-")),
  );
  const having = (tag: string): string | undefined =>
    models.find((name) => name.toUpperCase().split(/[-./]/).includes(tag.toUpperCase()));
  return wanted ? having(wanted) : (QUANTIZATIONS.map(having).find(Boolean) ?? models[0]);
}

function parseRepo(id: string): { repo: string; quantization?: string } {
  const [, repo, quantization] = REPO.exec(id) ?? [];
  if (repo) return { repo, quantization };
  throw new UsageError(`local/${id} is no repository. Write local/OWNER/REPO, or give the path of a .gguf file`);
}

function downloaded(places: Places, id: string): Weights | undefined {
  const { repo, quantization } = parseRepo(id);
  const name = pickFile(namesIn(folderOf(places, repo)), quantization);
  return name ? onDisk(id, join(folderOf(places, repo), name)) : undefined;
}

function onDisk(id: string, path: string): Weights {
  const header = peekGguf(path);
  if (!header) throw new UsageError(`${path} is not a GGUF file. Download it again`);
  return { id, path, trainedWindow: header.window };
}

/** The weights that a name means, if they are on this machine. */
function localWeights(places: Places, name: string): Weights | undefined {
  if (name === LOCAL) return defaultRepos().flatMap((repo) => downloaded(places, repo) ?? [])[0];
  if (!/\.gguf$/i.test(name)) return downloaded(places, idOf(name));
  const paths = [name, idOf(name)].map((path) => resolve(places.workspace, expandHome(path, places.userHome)));
  const path = paths.find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.isFile());
  return path ? onDisk(path, path) : undefined;
}

function idOf(name: string): string {
  return name.startsWith(`${LOCAL}/`) ? name.slice(LOCAL.length + 1) : name;
}

export function refusalMessage(repo: string, status: number): string {
  return `The download of ${repo} was refused (HTTP ${status}).`;
}

export function refusalRemedy(repo: string): string {
  const repos = defaultRepos();
  const smaller = repos.includes(repo) ? repos[repos.indexOf(repo) + 1] : undefined;
  const other = smaller ? `--model local/${smaller} is the next smaller` : "--model also takes the path of a GGUF file";
  return `Check the name, and set HF_TOKEN if it is gated or HF_ENDPOINT for a mirror. ${other}.`;
}

/** Finds the weights that a name means. It downloads nothing but a repository's file list and configuration. */
export async function findWeights(places: Places, name: string): Promise<{ weights: Weights; warnings: string[] }> {
  const local = localWeights(places, name);
  if (local) return { weights: local, warnings: [] };
  if (/\.gguf$/i.test(name)) throw new UsageError(`There is no file ${idOf(name)}. Check the path given to --model`);
  const ids = name === LOCAL ? defaultRepos() : [idOf(name)];
  const refusals: string[] = [];
  for (const id of ids) {
    const found = await onHub(places, id);
    const warnings = refusals.length > 0 ? [`${refusals.join(" ")} Using the next smaller, ${id}.`] : [];
    if (!("refused" in found)) return { weights: found, warnings };
    refusals.push(refusalMessage(id, found.refused));
  }
  throw new UsageError(`${refusals.join(" ")} ${refusalRemedy(ids.at(-1) ?? "")}`);
}

async function onHub(places: Places, id: string): Promise<Weights | { refused: number }> {
  const { repo, quantization } = parseRepo(id);
  const listed = await listFiles(places, repo);
  if ("refused" in listed) return listed;
  const folder = folderOf(places, repo);
  const names = listed.map(({ path }) => path);
  const first = pickFile(names, quantization);
  if (first) {
    const files = listed.filter(({ path }) => path.replace(SHARD, "") === first.replace(SHARD, ""));
    // The first shard is downloaded last, since its presence marks the model as complete.
    files.sort((a, b) => (a.path < b.path ? 1 : -1));
    return { id, path: join(folder, basename(first)), missing: { repo, files, convert: false } };
  }
  const files = sourceFiles(listed);
  if (!quantization && files) {
    const config = await fetchJson(hubUrl(places, repo, "config.json"), hubFetchOptions(places));
    if ("problem" in config && config.status) return { refused: config.status };
    const trainedWindow = "value" in config ? convertibleWindow(config.value) : undefined;
    const path = join(folder, `${basename(repo)}-Q8_0.gguf`);
    if (trainedWindow) return { id, path, trainedWindow, missing: { repo, files, convert: true } };
  }
  throw new UsageError(
    `${repo} has no ${quantization ?? "GGUF"} file. Name a repository that has, often ${repo.replace(/-GGUF$/, "")}-GGUF`,
  );
}

/** The model that a name means, as far as can be told with no network. */
export function knownEmbedded(places: Places, name: string): Model {
  return embeddedModel(localWeights(places, name) ?? { id: name === LOCAL ? (defaultRepos()[0] ?? "") : idOf(name) });
}

/** The models that were downloaded, or else the one that would be. */
export function embeddedRows(places: Places): { model: Model; reason: string }[] {
  const repos = namesIn(folderOf(places, "")).flatMap((owner) =>
    namesIn(folderOf(places, owner)).map((name) => `${owner}/${name}`),
  );
  const rows = repos.flatMap((repo) => (REPO.test(repo) && !/embed/i.test(repo) && downloaded(places, repo)) || []);
  if (rows.length > 0)
    return rows.map((weights) => ({ model: embeddedModel(weights), reason: "downloaded; runs on this machine" }));
  return [{ model: knownEmbedded(places, LOCAL), reason: "runs on this machine; --local downloads it" }];
}
