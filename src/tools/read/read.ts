import { existsSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod/mini";
import { currentHash, hashOf, WHOLE_FILE_LIMIT } from "../../host/files.ts";
import { shownPath } from "../../host/paths.ts";
import type { Decoded } from "../../host/text/encoding.ts";
import { asBuffer, decode, guessNote } from "../../host/text/encoding.ts";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../../loop/tool.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { counted, oneLine } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import { PATH_ALIASES, withAliases } from "../aliases.ts";
import { absolutePath, refuseIgnored, type ToolHost } from "../host.ts";
import { outputLimit } from "../limits.ts";
import { withoutBase64 } from "./base64.ts";
import { imageContent } from "./image.ts";
import { binaryNote, page, streamedPage } from "./page.ts";

const schema = z.object({
  path: z.string(),
  symbol: z.optional(z.array(z.string()).check(z.describe("Only these functions or classes, like Shop.total"))),
  offset: z.optional(z.int().check(z.describe("First line, from 1"))),
  limit: z.optional(z.int().check(z.describe("How many lines"))),
});

type ReadArgs = z.infer<typeof schema>;

/** These are mostly pictures, and make sense only whole, so they may be larger than other files that are loaded. */
const DOCUMENT = /\.(?:pdf|ipynb|html?|svg|png|jpe?g|gif|webp)$/i;
const DOCUMENT_LIMIT = 100 * 1024 * 1024;

export function readTool(host: ToolHost): Tool<ReadArgs> {
  return defineTool({
    name: "read",
    description: "Read a text file, PDF or image. Gives up to 2000 lines or 50 KB; use offset to go on.",
    schema,
    repair: (input) => withSymbolList(withAliases(input, { ...PATH_ALIASES, symbols: "symbol" })),
    describe(args) {
      const path = absolutePath(args.path, host.places);
      const from = args.offset && args.offset > 1 ? `:${args.offset}` : "";
      const symbols = args.symbol ? ` (${oneLine(args.symbol.join(", "), 120)})` : "";
      return { kind: "read", title: `read ${shownPath(path, host.places)}${from}${symbols}`, reads: [path] };
    },
    run: (args, context) => readPath(host, args, context),
  });
}

/** Accepts one name, or several with commas between, in place of the list. An empty list means the whole file. */
function withSymbolList({ symbol, ...rest }: Record<string, unknown>): Record<string, unknown> {
  const names = [symbol ?? []]
    .flat()
    .flatMap((each) => (typeof each === "string" ? each.split(/,(?![^(]*\))/).map((name) => name.trim()) : [each]));
  const given = names.filter((name) => name !== "");
  return given.length ? { ...rest, symbol: given } : rest;
}

async function readPath(host: ToolHost, args: ReadArgs, { roomTokens, signal }: ToolContext): Promise<ToolOutput> {
  const path = absolutePath(args.path, host.places);
  refuseIgnored(path, host);
  if ((args.offset ?? 0) < 0 || (args.limit ?? 0) < 0) throw new Error("offset and limit cannot be negative");
  const range = { offset: args.offset || 1, limit: args.limit || Infinity };
  const room = outputLimit(roomTokens);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    if (args.symbol) throw new Error("symbol needs a file. To look in a folder, use search with mode=definition");
    return { content: await page(folderListing(path, host), range, room) };
  }

  const size = stats?.size ?? 0;
  const isLarge = size > WHOLE_FILE_LIMIT;
  if (isLarge && !(size <= DOCUMENT_LIMIT && DOCUMENT.test(path))) {
    if (args.symbol) throw new Error("The file is too large to parse. Use search, or offset and limit");
    const details = readDetails(path, await currentHash(host.files, path));
    return { content: await streamedPage(path, size, range, room, signal), details };
  }
  const bytes = await host.files.read(path);
  if (!bytes) throw new Error(missingFile(path, host));
  const details = readDetails(path, isLarge ? await currentHash(host.files, path) : hashOf(bytes));
  const image = await imageContent(bytes, signal);
  if (image) return { content: image, details };
  const decoded = await shownText(path, bytes, signal);
  if (!decoded) return { content: binaryNote(bytes.length), details };
  const content = args.symbol
    ? await (await import("./symbols.ts")).readSymbols(path, decoded.text, args.symbol, range, room)
    : await page(decoded.text, range, room, path);
  return { content: content + guessNote(decoded.guess, "\n"), details };
}

function readDetails(path: string, hash: string | undefined): ToolOutput["details"] {
  return { files: [{ path, action: "read", hash }] };
}

/** A file as the model is shown it: a PDF's text, a notebook's cells, or any other text. Undefined if it is binary. */
async function shownText(
  path: string,
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<Pick<Decoded, "text" | "guess"> | undefined> {
  const start = asBuffer(bytes).toString("latin1", 0, 1024);
  // Readers accept a header that is not quite at the start, but so might a text that speaks of PDFs.
  if (start.startsWith("%PDF-") || (/\.pdf$/i.test(path) && start.includes("%PDF-"))) {
    return { text: await (await import("./pdf.ts")).pdfText(bytes, signal) };
  }
  const decoded = decode(bytes);
  if (!decoded) return undefined;
  const cells = /\.ipynb$/i.test(path) ? (await import("./notebook.ts")).notebookText(decoded.text) : undefined;
  return { text: withoutBase64(cells ?? decoded.text), guess: decoded.guess };
}

export function missingFile(
  path: string,
  { places, ignores }: ToolHost,
  remedy = "Use search to find it, or write to create it.",
): string {
  const target = orUndefined(() => readlinkSync(path));
  if (target) return `${shownPath(path, places)} is a link to ${target}, which does not exist.`;
  const folder = dirname(path);
  const siblings = existsSync(folder) ? readdirSync(folder).slice(0, 1000) : [];
  const visible = siblings.filter((name) => !ignores(join(folder, name)));
  const hint = suggestion(basename(path), visible);
  return `There is no file ${shownPath(path, places)}.${hint || ` ${remedy}`}`;
}

export function folderListing(folder: string, { ignores }: Pick<ToolHost, "ignores">): string {
  const entries = readdirSync(folder, { withFileTypes: true });
  const shown = entries.filter(({ name }) => !ignores(join(folder, name)));
  const ignoreFile = entries.map(({ name }) => ignores(join(folder, name))).find(Boolean);
  const hidden = ignoreFile ? `; ${ignoreFile} hides ${entries.length - shown.length} more` : "";
  const names = shown.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
  return [`[A folder of ${counted(shown.length, "entry", "entries")}${hidden}]`, ...names].join("\n");
}
