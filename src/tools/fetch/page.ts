import type { LookupAddress } from "node:dns";
import type { Places } from "../../host/places.ts";
import { runWorker } from "../../host/process/worker.ts";
import { decode, decodeAs, guessNote } from "../../host/text/encoding.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { counted, messageOf, oneLine } from "../../text/strings.ts";
import { firstLines, outputLimit } from "../limits.ts";
import { imageContent } from "../read/image.ts";
import { pdfText } from "../read/pdf.ts";
import { type Download, download } from "./download.ts";
import type { PageText } from "./markdown.ts";

export type WebAccess = {
  env: Places["env"];
  admit(url: URL, callId: string, signal: AbortSignal): Promise<LookupAddress[]>;
};

const TIMEOUT_MS = 30_000;

/** Gives the start of a page's text. All of it is saved, so that `recall` pages and searches it with no new request. */
export async function fetchPage(url: URL, access: WebAccess, context: ToolContext): Promise<ToolOutput> {
  const { callId, signal } = context;
  const admit = (next: URL): Promise<LookupAddress[]> => access.admit(next, callId, signal);
  const page = await download(url, { env: access.env, signal, admit, timeoutMs: TIMEOUT_MS });
  const { status, body, contentType } = page;
  const isError = status >= 300;
  const heading = [page.url.href !== url.href && `Redirected to ${page.url.href}`, isError && `HTTP ${status}`];

  const image = isError ? undefined : await imageContent(body, signal);
  if (image) return { content: image };
  const source = body.toString("latin1", 0, 5) === "%PDF-" ? await pdfText(body, signal) : textOf(page);
  if (source === undefined) {
    const what = `${counted(body.length, "byte")} of ${oneLine(contentType, 80) || "binary data"}`;
    throw new Error([...heading, `It is ${what}, not text. Download it with a command.`].filter(Boolean).join("\n"));
  }
  const isHtml = contentType ? /^(text\/html|application\/xhtml)/i.test(contentType) : /^\s*<(!doc|html)/i.test(source);
  const { main, rest } = isHtml ? await convert(source, page.url, signal) : { main: source, rest: "" };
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
  const found = decode(body);
  if (!found || found.bomLength > 0) return found?.text;
  const [, label] =
    /charset=["']?([\w-]+)/i.exec(contentType) ??
    /<meta\s[^>]*charset=["']?([\w-]+)/i.exec(body.toString("latin1", 0, 2048)) ??
    [];
  // Many servers have a wrong default label, and bytes that are valid UTF-8 are seldom anything else.
  const labelled = label && found.guess && !/^utf-?8$/i.test(label) && orUndefined(() => decodeAs(body, label));
  return labelled || found.text + guessNote(found.guess, "\n");
}

function convert(html: string, url: URL, signal: AbortSignal): Promise<PageText> {
  return runWorker<PageText>("page", { html, url: url.href }, signal).catch((error) => {
    signal.throwIfAborted();
    throw new Error(`The page could not be turned into Markdown (${messageOf(error)}). Download it with a command.`);
  });
}
