import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { ggufHeader } from "../../../../src/providers/embedded/weights/gguf.ts";

export function gguf(window: number, filler = 0) {
  const header = ggufHeader({ "llama.context_length": { u32: window } }, []);
  return Buffer.concat([header, Buffer.from(Array.from({ length: filler }, (_, index) => index % 251))]);
}

export function sendRange(content: Buffer) {
  return (request: IncomingMessage, response: ServerResponse) => {
    const from = Number(/^bytes=(\d+)-$/.exec(request.headers.range ?? "")?.[1] ?? 0);
    response.writeHead(from ? 206 : 200).end(content.subarray(from));
  };
}

/** The routes with which Hugging Face serves a repository. */
export function repository(repo: string, files: Record<string, Buffer>) {
  const entries = Object.entries(files);
  const listing = entries.map(([path, content]) => ({
    type: "file",
    path,
    size: content.length,
    oid: createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex"),
    lfs: /\.(json|jinja)$/.test(path) ? undefined : { oid: createHash("sha256").update(content).digest("hex") },
  }));
  const downloads = entries.map(([path, content]) => [`/${repo}/resolve/main/${path}`, sendRange(content)]);
  return { [`/api/models/${repo}/tree/main`]: listing, ...Object.fromEntries(downloads) };
}
