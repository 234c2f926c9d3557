import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { imageProblem, imageSize } from "../../context/tokens/images.ts";
import { onAbortOrTimeout } from "../../host/async.ts";
import type { Places } from "../../host/places.ts";
import { decode, decodeAs, guessNote } from "../../host/text/encoding.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { counted, messageOf, oneLine } from "../../text/strings.ts";
import { firstLines, outputLimit } from "../limits.ts";
import { type Download, download } from "./download.ts";
import type { PageText } from "./markdown.ts";

export type WebAccess = {
  env: Places["env"];
  admit(url: URL, callId: string, signal: AbortSignal): Promise<LookupAddress[]>;
  /** The built `worker.ts`. */
  workerFile(): string;
};

const TIMEOUT_MS = 30_000;
const WORKER_MEGABYTES = 1024;

/** Gives the start of a page's text. All of it is saved, so that `recall` pages and searches it with no new request. */
export async function fetchPage(url: URL, access: WebAccess, context: ToolContext): Promise<ToolOutput> {
  const { callId, signal } = context;
  const admit = (next: URL): Promise<LookupAddress[]> => access.admit(next, callId, signal);
  const page = await download(url, { env: access.env, signal, admit, timeoutMs: TIMEOUT_MS });
  const { status, body, contentType } = page;
  const isError = status >= 300;
  const heading = [page.url.href !== url.href && `Redirected to ${page.url.href}`, isError && `HTTP ${status}`];

  const image = imageSize(body);
  if (image && !isError) {
    const problem = imageProblem(body);
    if (problem) throw new Error(`The image cannot be shown: ${problem}`);
    return { content: [{ type: "image", mimeType: image.mimeType, data: body.toString("base64") }] };
  }
  const source = textOf(page);
  if (source === undefined) {
    const what = `${counted(body.length, "byte")} of ${oneLine(contentType, 80) || "binary data"}`;
    throw new Error([...heading, `It is ${what}, not text. Download it with a command.`].filter(Boolean).join("\n"));
  }
  const isHtml = contentType ? /^(text\/html|application\/xhtml)/i.test(contentType) : /^\s*<(!doc|html)/i.test(source);
  const { main, rest } = isHtml ? await convert(source, page.url, access, signal) : { main: source, rest: "" };
  const empty = isHtml ? "(The page has no text. It may need JavaScript, which fetch does not run.)" : "(empty)";
  const text = [...heading, main.trim() ? main : empty].filter(Boolean).join("\n");
  return { ...(await firstPage(text, rest, context)), isError };
}

async function firstPage(main: string, rest: string, { callId, roomTokens, blobs }: ToolContext): Promise<ToolOutput> {
  const shown = firstLines(main, outputLimit(roomTokens));
  if (shown === main && !rest) return { content: main };
  const fullOutput = await blobs.put(Buffer.from(rest ? `${main}\n\n# Outside the main text\n\n${rest}` : main));
  const left = [
    shown !== main && counted(main.length - shown.length, "more character"),
    rest && `${counted(rest.length, "character")} outside the main text, such as menus and comments`,
  ];
  const note = `[${left.filter(Boolean).join(", then ")}; go on with recall id=${callId} offset=${shown.length}]`;
  return { content: `${shown.trimEnd()}\n${note}`, details: { fullOutput } };
}

/** As in a browser, a byte order mark decides, then the header, then the page's own label. Undefined means binary. */
function textOf({ body, contentType }: Download): string | undefined {
  const found = body.toString("latin1", 0, 5) === "%PDF-" ? undefined : decode(body);
  if (!found || found.bomLength > 0) return found?.text;
  const [, label] =
    /charset=["']?([\w-]+)/i.exec(contentType) ??
    /<meta\s[^>]*charset=["']?([\w-]+)/i.exec(body.toString("latin1", 0, 2048)) ??
    [];
  // Many servers have a wrong default label, and bytes that are valid UTF-8 are seldom anything else.
  const labelled = label && found.guess && !/^utf-?8$/i.test(label) && orUndefined(() => decodeAs(body, label));
  return labelled || found.text + guessNote(found.guess, "\n");
}

/** A page can take seconds to convert. In a worker that blocks nothing, and can be stopped. */
async function convert(html: string, url: URL, access: WebAccess, signal: AbortSignal): Promise<PageText> {
  const worker = new Worker(access.workerFile(), {
    workerData: { html, url: url.href },
    resourceLimits: { maxOldGenerationSizeMb: WORKER_MEGABYTES },
    execArgv: [],
  });
  const stop = new AbortController();
  const release = onAbortOrTimeout(signal, TIMEOUT_MS, () => stop.abort());
  try {
    const [text] = await once(worker, "message", { signal: stop.signal });
    return text;
  } catch (error) {
    signal.throwIfAborted();
    const cause = stop.signal.aborted ? `it took over ${TIMEOUT_MS / 1000} s` : messageOf(error);
    throw new Error(`The page could not be turned into Markdown (${cause}). Download it with a command.`);
  } finally {
    release();
    await worker.terminate();
  }
}
