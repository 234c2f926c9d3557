import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { diskFiles } from "../../host/files.ts";
import { decode } from "../../host/text/encoding.ts";
import { errorCode, readWholeText } from "../../host/text/text-file.ts";
import { UsageError } from "../../parse/parse.ts";
import { grouped, head, oneLine } from "../../text/strings.ts";
import { parseFrontMatter, textField } from "../front-matter.ts";
import { withoutComments } from "../markdown.ts";
import { statOf } from "../paths.ts";
import { filesUnder, type Origin, readSource, type Scan } from "../scan.ts";
import { INDEX_NAME, type MemoryFolder, type MemoryScope } from "./folders.ts";

/** One memory is one Markdown file. */
export type MemoryFile = {
  /** The file's name without `.md`. */
  name: string;
  text: string;
  scope: MemoryScope;
  path: string;
  source: string;
  /** The other tool that keeps it, if it is not weft's to change. */
  owner?: string;
};

/** What was read before, by path, with the size and time that the file had then. */
export type ReadCache = Map<string, { stamp: string; memory: MemoryFile | undefined }>;

const FORMAT = 1;
const MARKER = /<!-- weft memory, format (\d+)/;
const INDEX_START = `<!-- weft memory, format ${FORMAT}: one Markdown file for each memory, and one line here for each file -->\n`;
const LONGEST_MEMORY = 8000;
/** Names that a memory's file cannot have: the index's, and those that Windows reserves. */
const RESERVED = /^(memory|con|prn|aux|nul|com\d|lpt\d)$/;

export async function readMemories(scan: Scan, folder: MemoryFolder, cache: ReadCache): Promise<MemoryFile[]> {
  if (!statOf(folder.path)?.isDirectory()) return [];
  const memories: MemoryFile[] = [];
  for (const origin of filesUnder(scan, { path: folder.path, layer: "instruction-files" }, /\.md$/i)) {
    if (basename(origin.path).toLowerCase() === INDEX_NAME.toLowerCase()) continue;
    const stats = statOf(origin.path);
    const stamp = `${stats?.size}@${stats?.mtimeMs}`;
    const known = cache.get(origin.path);
    const memory = known?.stamp === stamp ? known.memory : await readMemory(scan, folder, origin);
    cache.set(origin.path, { stamp, memory });
    if (memory) memories.push(memory);
  }
  return memories;
}

async function readMemory(scan: Scan, { scope, owner }: MemoryFolder, origin: Origin): Promise<MemoryFile | undefined> {
  const file = readSource(scan, origin);
  if (!file) return undefined;
  if (file.cut) scan.warnings.push(`${file.source}: only its first 256 KB are searched. Split it up`);
  const { fields, body } = await parseFrontMatter(file.text);
  const text = `${textField(fields, "description")}\n\n${withoutComments(body).trim()}`.trim();
  const { path } = origin;
  return text ? { name: basename(path).slice(0, -3), text, scope, path, source: file.source, owner } : undefined;
}

/** Writes a new file and adds its line to the index. Neither step can overwrite what another process saves. */
export async function addMemory(folder: MemoryFolder, text: string): Promise<{ name: string; path: string }> {
  if (text.length > LONGEST_MEMORY) {
    throw new UsageError(`A memory may have ${grouped(LONGEST_MEMORY)} characters. Save the facts one by one`);
  }
  const indexPath = join(folder.path, INDEX_NAME);
  const index = readIndex(indexPath);
  mkdirSync(folder.path, { recursive: true, mode: 0o700 });
  const name = createFile(folder.path, slugOf(text), `${text}\n`);
  const start = !index ? INDEX_START : index.endsWith("\n") ? "" : "\n";
  const line = `${start}- ${name}.md: ${oneLine(text, 120)}\n`;
  if (!index || decode(readFileSync(indexPath))?.encoding === "utf-8") appendFileSync(indexPath, line, { mode: 0o600 });
  else await diskFiles.write(indexPath, Buffer.from(index + line));
  return { name, path: join(folder.path, `${name}.md`) };
}

export async function removeMemory(folder: MemoryFolder, { path }: MemoryFile): Promise<void> {
  const indexPath = join(folder.path, INDEX_NAME);
  const lines = readIndex(indexPath).split("\n");
  const file = basename(path);
  const kept = lines.filter((line) => !line.startsWith(`- ${file}:`) && !line.includes(`](${file})`));
  rmSync(path, { force: true });
  if (kept.length < lines.length) await diskFiles.write(indexPath, Buffer.from(kept.join("\n")));
}

/** Reads the index in order to change it. It throws if rewriting it could lose data. */
function readIndex(path: string): string {
  const text = readWholeText(path) ?? "";
  if (Number(MARKER.exec(text)?.[1] ?? FORMAT) > FORMAT) {
    throw new UsageError(`${path} was written by a later version of weft. Upgrade weft to change it`);
  }
  return text;
}

function slugOf(text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["note"];
  const slug = words.slice(0, 4).join("-");
  // Languages such as Chinese say more per character and have no spaces to stop at, so their slugs are shorter.
  return head(slug, /^[\w-]*$/.test(slug) ? 40 : 16).replace(/-$/, "");
}

function createFile(folder: string, slug: string, text: string): string {
  for (let number = RESERVED.test(slug) ? 2 : 1; ; number++) {
    const name = number === 1 ? slug : `${slug}-${number}`;
    try {
      writeFileSync(join(folder, `${name}.md`), text, { flag: "wx", mode: 0o600 });
      return name;
    } catch (error) {
      if (errorCode(error) !== "EEXIST") throw error;
    }
  }
}
