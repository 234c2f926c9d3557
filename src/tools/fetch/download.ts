import type { LookupAddress } from "node:dns";
import type { IncomingMessage } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { fetchUrl } from "../../host/http/fetch.ts";
import type { Places } from "../../host/places.ts";
import { messageOf } from "../../text/strings.ts";

export type Download = { url: URL; status: number; contentType: string; body: Buffer };

export type DownloadOptions = {
  env: Places["env"];
  signal: AbortSignal;
  /** Rejects if the address may not be reached. Otherwise it gives the IP addresses that were judged. */
  admit(url: URL): Promise<LookupAddress[]>;
  /** For each request. It does not run while the user is being asked. */
  timeoutMs: number;
};

const MOST_MEGABYTES = 10;
const HEADERS = { accept: "text/markdown, text/html;q=0.9, */*;q=0.8", "accept-encoding": "gzip, br" };

/** A GET that follows redirects, each only once it is admitted. */
export async function download(start: URL, { env, signal, admit, timeoutMs }: DownloadOptions): Promise<Download> {
  const late = new AbortController();
  const admitted = new Map<string, LookupAddress[]>();
  let timer: NodeJS.Timeout | undefined;
  let url = start;

  async function beforeRequest(next: URL): Promise<LookupAddress[]> {
    clearTimeout(timer);
    url = next;
    if (!/^https?:$/.test(url.protocol)) throw new Error("It is not a web address.");
    const addresses = admitted.get(url.origin) ?? (await admit(url));
    admitted.set(url.origin, addresses);
    timer = setTimeout(() => late.abort(new Error(`It took over ${timeoutMs / 1000} s.`)), timeoutMs);
    return addresses;
  }

  try {
    const options = { env, headers: HEADERS, signal: AbortSignal.any([signal, late.signal]), timeoutMs: 0 };
    const response = await fetchUrl(start.href, { ...options, beforeRequest });
    const { statusCode: status = 0, headers } = response;
    return { url, status, contentType: headers["content-type"] ?? "", body: await bodyOf(response) };
  } catch (error) {
    const subject = url.href === start.href ? url.href : `${start.href} redirects to ${url.href}, which`;
    // Node reports a name whose addresses all failed as one error with no message.
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    throw new Error(`${subject} was not fetched. ${messageOf(cause)}`);
  } finally {
    clearTimeout(timer);
  }
}

/** The limit is on the unpacked size. */
async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const unpacker = unpackerFor(response.headers["content-encoding"] ?? "");
  const stream: Readable = unpacker ? pipeline(response, unpacker, () => {}) : response;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > MOST_MEGABYTES * 1024 * 1024)
      throw new Error(`It is over ${MOST_MEGABYTES} MB. Download it with a command, and read the file.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function unpackerFor(encoding: string): Transform | undefined {
  if (/gzip|deflate/i.test(encoding)) return createUnzip();
  return /^br$/i.test(encoding) ? createBrotliDecompress() : undefined;
}
