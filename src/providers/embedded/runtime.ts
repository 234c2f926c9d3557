import { execFile } from "node:child_process";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import type { CallOptions } from "../../model/provider.ts";
import { messageOf, tail } from "../../text/strings.ts";
import { secretNames } from "../catalogue/keys.ts";
import { importLibrary, type Library, type Llama, type LlamaModel } from "./library.ts";
import { makeOnce, obtainWeights } from "./weights/obtain.ts";
import type { Weights } from "./weights/weights.ts";

const VERSION = "3.21.1";

/** Vulkan serves most graphics cards, at a small part of the size of the CUDA builds. */
const BINARIES: Record<string, string[]> = {
  "darwin-arm64": ["mac-arm64-metal"],
  "darwin-x64": ["mac-x64"],
  "linux-arm64": ["linux-arm64"],
  "linux-x64": ["linux-x64", "linux-x64-vulkan"],
  "win32-arm64": ["win-arm64"],
  "win32-x64": ["win-x64", "win-x64-vulkan"],
};

/** Disposing of `llama` frees the model and its contexts too. */
export type Loaded = { library: Library; llama: Llama; model: LlamaModel; threads: number };

/** Loads a model, after installing the runtime and fetching the weights if this is their first use. */
export async function loadModel(places: Places, weights: Weights, options: CallOptions): Promise<Loaded> {
  const folder = join(places.weftHome, "runtime", `node-llama-cpp-${VERSION}`);
  await makeOnce(folder, options, () => install(places, folder, options));
  const library = await importLibrary(folder);
  // The runtime is tried first, so that nobody downloads gigabytes that their machine cannot run.
  const llama = await library.getLlama({ build: "never", logLevel: "disabled", progressLogs: false }).catch((error) => {
    throw new Error(`The runtime in ${folder} does not start (${messageOf(error)}). Run llama.cpp or Ollama instead`);
  });
  await orDispose(llama, obtainWeights(places, weights, options));
  const loading = llama.loadModel({ modelPath: weights.path, loadSignal: options.signal }).catch((error) => {
    throw new Error(
      `${weights.path} does not load (${messageOf(error)}). Download it again, or choose a smaller model`,
    );
  });
  const model = await orDispose(llama, loading);
  // The library's own choice is at least four threads, which is many times slower on fewer cores.
  const cores = Math.min(llama.cpuMathCores, availableParallelism());
  const asked = Number.parseInt(places.env.LLAMA_ARG_THREADS ?? "", 10);
  return { library, llama, model, threads: asked > 0 ? asked : cores };
}

export function orDispose<T>(llama: Llama, work: Promise<T>): Promise<T> {
  return work.catch(async (error) => {
    await llama.dispose();
    throw error;
  });
}

async function install(places: Places, folder: string, { signal, onProgress }: CallOptions): Promise<void> {
  const platform = `${process.platform}-${process.arch}`;
  const binaries = BINARIES[platform];
  if (!binaries) throw new Error(`The embedded model has no build for ${platform}. Run llama.cpp or Ollama instead`);
  onProgress({ type: "notice", level: "info", text: `Installing node-llama-cpp ${VERSION} into ${folder}, once.` });

  const draft = `${folder}.part`;
  const packages = ["node-llama-cpp", ...binaries.map((name) => `@node-llama-cpp/${name}`)];
  const dependencies = Object.fromEntries(packages.map((name) => [name, VERSION]));
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft);
  writeFileSync(join(draft, "package.json"), JSON.stringify({ private: true, dependencies }));

  const secrets = secretNames(places);
  const env = Object.fromEntries(Object.entries(places.env).filter(([name]) => !secrets.includes(name)));
  const flags = [
    "--global=false",
    "--omit=optional",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  const args = ["install", "--prefix=.", ...flags];
  // On Windows npm is a batch file, which only the shell can start.
  const [program, ...prefix] =
    process.platform === "win32" ? (["cmd.exe", "/d", "/c", "npm"] as const) : (["npm"] as const);
  await new Promise<void>((resolve, reject) => {
    execFile(program, [...prefix, ...args], { cwd: draft, env, signal, windowsHide: true }, (error, _, stderr) => {
      if (!error) return resolve();
      const cause = error.code === "ENOENT" ? "npm is not on the PATH" : tail(stderr.trim() || error.message, 600);
      reject(new Error(`node-llama-cpp could not be installed: ${cause}`));
    });
  });
  renameSync(draft, folder);
}
