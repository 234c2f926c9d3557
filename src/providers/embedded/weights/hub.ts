import * as z from "zod/mini";
import { type FetchOptions, fetchJson } from "../../../host/http/fetch.ts";
import type { Places } from "../../../host/places.ts";
import { parse, UsageError } from "../../../parse/parse.ts";

/** `digest` is a SHA-256 for a large file, and git's id of the blob for a small one. */
export type HubFile = { path: string; size: number; digest: string };

/** The statuses for a repository that is private, gated, blocked or absent. */
const REFUSALS = [401, 403, 404, 451];
const SILENCE_MS = 300_000;
const LISTING_MS = 30_000;

const tree = z.array(
  z.object({
    type: z.string(),
    path: z.string(),
    size: z.number(),
    oid: z.string(),
    lfs: z.optional(z.object({ oid: z.string() })),
  }),
);

function hubOf({ env }: Places): string {
  const hub = (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  if (/^https?:/.test(hub) && URL.canParse(hub)) return hub;
  throw new UsageError("HF_ENDPOINT must be an http or https address");
}

export function hubFetchOptions({ env }: Places, signal?: AbortSignal): FetchOptions {
  const token = env.HF_TOKEN?.trim();
  return { env, signal, timeoutMs: SILENCE_MS, headers: token ? { authorization: `Bearer ${token}` } : {} };
}

export function hubUrl(places: Places, repo: string, path: string): string {
  return `${hubOf(places)}/${repo}/resolve/main/${path.split("/").map(encodeURIComponent).join("/")}`;
}

export async function listFiles(places: Places, repo: string): Promise<HubFile[] | { refused: number }> {
  const hub = hubOf(places);
  const http = { ...hubFetchOptions(places), timeoutMs: LISTING_MS };
  const answer = await fetchJson(`${hub}/api/models/${repo}/tree/main?recursive=true`, http);
  if ("problem" in answer && answer.status && REFUSALS.includes(answer.status)) return { refused: answer.status };
  const listing = "value" in answer ? parse(tree, answer.value) : undefined;
  if (!listing || "problems" in listing) {
    throw new UsageError(
      `${new URL(hub).host} ${"problem" in answer ? answer.problem : "sent no list of files"}, so no model can be ` +
        "downloaded. Check the network, set HF_ENDPOINT to a mirror, or give --model the path of a GGUF file",
    );
  }
  const files = listing.value.filter(({ type }) => type === "file");
  return files.map(({ path, size, oid, lfs }) => ({ path, size, digest: lfs?.oid ?? oid }));
}
