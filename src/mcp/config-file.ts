import { diskFiles } from "../host/files.ts";
import { decode } from "../host/text/encoding.ts";
import { readJsonFile } from "../host/text/json-file.ts";
import { spliceBytes } from "../host/text/splice.ts";
import { asRecord } from "../parse/fields.ts";
import { isRecord, UsageError } from "../parse/parse.ts";
import { type McpServerConfig, serversKey } from "./config.ts";

/** The names of a file's entries, the faulty ones and those that are turned off too. */
export async function namesIn(path: string): Promise<string[]> {
  const root = asRecord((await readJsonFile(path))?.value);
  return Object.keys(asRecord(root[serversKey(root) ?? ""]));
}

/** Sets an entry of a file of servers, or removes it. The file's comments, layout and encoding stay as they are. */
export async function writeEntry(path: string, name: string, entry: McpServerConfig | undefined): Promise<void> {
  const root = (await readJsonFile(path))?.value ?? {};
  const key = serversKey(asRecord(root)) ?? "mcpServers";
  if (!isRecord(root) || !isRecord(root[key] ?? {}))
    throw new UsageError(`${path}: it must have the form {"mcpServers": {…}}. Correct it first`);
  const bytes = (await diskFiles.read(path)) ?? Buffer.from("{}\n");
  const decoded = decode(bytes);
  if (!decoded) throw new UsageError(`${path}: it is not text`);
  const { modify } = await import("jsonc-parser");
  const [, indent = "  "] = /^([ \t]+)"/m.exec(decoded.text) ?? [];
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  const edits = modify(decoded.text, [key, name], entry, { formattingOptions });
  const splices = edits.map(({ offset, length, content }) => ({ start: offset, end: offset + length, text: content }));
  // An entry may hold a key.
  await diskFiles.write(path, await spliceBytes(bytes, decoded, splices), 0o600);
}
