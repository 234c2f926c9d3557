import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod/mini";
import { imageProblem, imageSize } from "../../context/tokens/images.ts";
import { currentHash, fileStats, hashOf, WHOLE_FILE_LIMIT } from "../../host/files.ts";
import { shownPath } from "../../host/paths.ts";
import { asBuffer, decode, detectEncoding, guessNote } from "../../host/text/encoding.ts";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../../loop/tool.ts";
import { textContent } from "../../model/messages.ts";
import { counted, grouped } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import { PATH_ALIASES, withAliases } from "../aliases.ts";
import { absolutePath, refuseIgnored, type ToolHost } from "../host.ts";
import {
  afterLines,
  countBreaks,
  countLines,
  firstLines,
  MAX_BYTES,
  type OutputLimit,
  outputLimit,
} from "../limits.ts";

const schema = z.object({
  path: z.string(),
  offset: z.optional(z.int().check(z.describe("First line, from 1"))),
  limit: z.optional(z.int().check(z.describe("How many lines"))),
});

type ReadArgs = z.infer<typeof schema>;
type Range = { offset: number; limit: number };

const OUTLINE_TOKENS = 1500;

export function readTool(host: ToolHost): Tool<ReadArgs> {
  return defineTool({
    name: "read",
    description: "Read a text file or an image. Gives up to 2000 lines or 50 KB; use offset to go on.",
    schema,
    repair: (input) => withAliases(input, PATH_ALIASES),
    describe(args) {
      const path = absolutePath(args.path, host.places);
      const from = args.offset && args.offset > 1 ? `:${args.offset}` : "";
      return { kind: "read", title: `read ${shownPath(path, host.places)}${from}`, reads: [path] };
    },
    run: (args, context) => readPath(host, args, context),
  });
}

async function readPath(host: ToolHost, args: ReadArgs, { roomTokens, signal }: ToolContext): Promise<ToolOutput> {
  const path = absolutePath(args.path, host.places);
  refuseIgnored(path, host);
  if ((args.offset ?? 0) < 0 || (args.limit ?? 0) < 0) throw new Error("offset and limit cannot be negative");
  const range = { offset: args.offset || 1, limit: args.limit || Infinity };
  const room = outputLimit(roomTokens);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    return { content: await page(folderListing(path, host), range, room) };
  }

  const size = fileStats(path)?.size ?? 0;
  if (size > WHOLE_FILE_LIMIT) {
    const hash = await currentHash(host.files, path);
    const content = await streamedPage(path, size, range, room, signal);
    return { content, details: { files: [{ path, action: "read", hash }] } };
  }
  const bytes = await host.files.read(path);
  if (!bytes) throw new Error(missingFile(path, host));
  const details: ToolOutput["details"] = { files: [{ path, action: "read", hash: hashOf(bytes) }] };
  const image = imageOutput(bytes);
  if (image) return { ...image, details };
  const decoded = decode(bytes);
  if (!decoded) return { content: binaryNote(bytes.length), details };
  return { content: (await page(decoded.text, range, room, path)) + guessNote(decoded.guess, "\n"), details };
}

export function missingFile(
  path: string,
  { places, ignores }: ToolHost,
  remedy = "Use search to find it, or write to create it.",
): string {
  const folder = dirname(path);
  const siblings = existsSync(folder) ? readdirSync(folder).slice(0, 1000) : [];
  const visible = siblings.filter((name) => !ignores(join(folder, name)));
  const hint = suggestion(basename(path), visible);
  return `There is no file ${shownPath(path, places)}.${hint || ` ${remedy}`}`;
}

function folderListing(folder: string, { ignores }: ToolHost): string {
  const entries = readdirSync(folder, { withFileTypes: true });
  const shown = entries.filter(({ name }) => !ignores(join(folder, name)));
  const hidden = shown.length < entries.length ? `; .weftignore hides ${entries.length - shown.length} more` : "";
  const names = shown.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
  return [`[A folder of ${counted(shown.length, "entry", "entries")}${hidden}]`, ...names].join("\n");
}

/** An image that a provider would refuse gives an error, since in the history it would fail every later request. */
function imageOutput(bytes: Uint8Array): ToolOutput | undefined {
  const size = imageSize(bytes);
  if (!size) return undefined;
  const problem = imageProblem(bytes);
  if (problem) return { content: `This image cannot be shown: ${problem}.`, isError: true };
  const { mimeType, width, height } = size;
  const image = { type: "image" as const, data: asBuffer(bytes).toString("base64"), mimeType };
  return { content: [...textContent(`[An image of ${width} by ${height} pixels]`), image] };
}

function binaryNote(size: number): string {
  return `[A binary file of ${counted(size, "byte")}, not shown. Use bash to inspect it.]`;
}

async function page(text: string, range: Range, room: OutputLimit, path?: string): Promise<string> {
  if (!text) return "[The file is empty.]";
  const rest = text.slice(afterLines(text, range.offset - 1));
  if (!rest) throw new Error(pastTheEnd(range, countLines(text)));
  const shown = firstLines(rest, { ...room, lines: Math.min(room.lines, range.limit) });
  if (shown.length === rest.length) return shown;
  const total = grouped(countLines(text));
  const asked = countBreaks(shown) === range.limit;
  const { languageOf } = await import("../code/languages.ts");
  if (asked || !path || !languageOf(path)) return withCutNote(shown, range.offset, total);

  const outlineRoom = { ...room, tokens: Math.min(OUTLINE_TOKENS, room.tokens / 5) };
  const kept = firstLines(shown, { ...room, tokens: room.tokens - outlineRoom.tokens });
  const { outlineFrom } = await import("../search/code.ts");
  const outline = await outlineFrom(range.offset + countBreaks(kept), path, text, outlineRoom);
  return withCutNote(kept, range.offset, total) + (outline && `\n[The rest declares, by line:]\n${outline}`);
}

/** Reads no further than the page, so the top of a huge log costs what a small file does. */
async function streamedPage(
  path: string,
  size: number,
  range: Range,
  room: OutputLimit,
  signal: AbortSignal,
): Promise<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let note = "";
  let toSkip = range.offset - 1;
  let rest = "";
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 256 * 1024 })) {
    if (!decoder) {
      const found = detectEncoding(chunk);
      if (!found) return binaryNote(size);
      decoder = new TextDecoder(found.encoding);
      note = guessNote(found.guess, "\n");
    }
    const text = decoder.decode(chunk, { stream: true });
    const start = afterLines(text, toSkip);
    toSkip -= countBreaks(text.slice(0, start));
    rest += text.slice(start);
    if (rest.length > MAX_BYTES) break;
  }
  if (!rest) throw new Error(pastTheEnd(range, range.offset - 1 - toSkip));
  const shown = firstLines(rest, { ...room, lines: Math.min(room.lines, range.limit) });
  if (shown.length === rest.length) return shown + note;
  return withCutNote(shown, range.offset, `a file of ${counted(size, "byte")}`) + note;
}

function pastTheEnd({ offset }: Range, lines: number): string {
  return `offset ${offset} is past the end: the file has ${counted(lines, "line")}`;
}

function withCutNote(shown: string, offset: number, whole: string): string {
  if (!shown.endsWith("\n")) {
    const kept = counted(Buffer.byteLength(shown), "byte");
    return `${shown}\n\n[Line ${offset} of ${whole} is cut after ${kept}. Use bash for the rest of it, or go on with offset=${offset + 1}.]`;
  }
  const next = offset + countBreaks(shown);
  return `${shown}\n[Lines ${offset}-${next - 1} of ${whole}. Go on with offset=${next}.]`;
}
