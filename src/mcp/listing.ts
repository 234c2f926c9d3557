import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { jsonDigest } from "../host/digest.ts";
import type { Places } from "../host/places.ts";
import { writePrivateJson } from "../host/text/private-file.ts";
import { asList, asRecord, asString } from "../parse/fields.ts";
import { type JsonSchema, nestsTooDeeply, schemaFault } from "../parse/json-schema.ts";
import { orUndefined } from "../parse/or-undefined.ts";
import { isRecord } from "../parse/parse.ts";
import { printable } from "../text/printable.ts";
import { counted, oneLine } from "../text/strings.ts";
import type { McpServer } from "./config.ts";

const remoteTool = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: z.record(z.string(), z.unknown()),
  readOnly: z.boolean(),
});
const optionalText = z.catch(z.string(), "");
const remotePrompt = z.object({
  name: z.string().check(z.minLength(1)),
  description: optionalText,
  arguments: z.catch(
    z.array(z.object({ name: z.string(), description: optionalText, required: z.catch(z.boolean(), false) })),
    [],
  ),
});
const listing = z.object({
  instructions: z.string(),
  tools: z.array(remoteTool),
  prompts: z._default(z.array(remotePrompt), []),
  hasResources: z._default(z.boolean(), false),
  setAside: z.array(z.string()),
});
const saved = z.object({ version: z.literal(1), address: z.string(), listing });

export type RemoteTool = z.infer<typeof remoteTool>;

export type RemotePrompt = z.infer<typeof remotePrompt>;

/** A template's `uri` has places to fill in, as in `db://{table}`. */
export type RemoteResource = { uri: string; name: string; description: string; isTemplate: boolean };

/** What a server offers, normalised so that the order in which it lists tools and keys makes no difference. */
export type Listing = z.infer<typeof listing>;

const offered = z.object({
  name: z.string().check(z.minLength(1), z.maxLength(256)),
  description: optionalText,
  inputSchema: z.nullish(z.record(z.string(), z.unknown())),
  annotations: z.catch(z.object({ readOnlyHint: z.boolean() }), { readOnlyHint: false }),
});

/** A server's own lists. In place of its prompts, it may hold the reason why they could not be listed. */
type Lists = Pick<Listing, "instructions" | "hasResources"> & { tools: unknown[]; prompts: unknown[] | string };

/** A faulty tool or prompt goes to `setAside` with the reason, and the others are kept. */
export function listingOf({ tools: entries, prompts: listed, instructions, hasResources }: Lists): Listing {
  const tools = new Map<string, RemoteTool>();
  const setAside: string[] = [];
  for (const entry of entries) {
    const tool = offered.safeParse(entry).data;
    const schema = tool?.inputSchema ?? {};
    let fault = tool ? inputFault(schema) : "its name or its schema has the wrong form";
    if (tool && tools.has(tool.name)) fault = "it is listed twice";
    if (tool && !fault) {
      const { name, description, annotations } = tool;
      const inputSchema = sortedKeys(schema);
      tools.set(name, { name, description: printable(description), inputSchema, readOnly: annotations.readOnlyHint });
    } else {
      const name = isRecord(entry) && typeof entry.name === "string" ? entry.name : "a tool";
      setAside.push(oneLine(printable(`${name} (${fault})`), 300));
    }
  }
  const prompts = asList(listed).flatMap((entry) => remotePrompt.safeParse(entry).data ?? []);
  if (typeof listed === "string") setAside.push(oneLine(printable(`its prompts (${listed})`), 300));
  else if (prompts.length < listed.length)
    setAside.push(`${counted(listed.length - prompts.length, "prompt")} with no name`);
  return {
    instructions: printable(instructions),
    tools: [...tools.values()].sort(byName),
    prompts: prompts.sort(byName),
    hasResources,
    setAside: setAside.sort(),
  };
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}

/** The entries of both lists, of resources and of their templates. */
export function resourcesOf(entries: readonly unknown[]): RemoteResource[] {
  return entries.map(asRecord).map(({ uri, uriTemplate, name, description }) => ({
    uri: asString(uri ?? uriTemplate),
    name: asString(name),
    description: asString(description),
    isTemplate: uri === undefined,
  }));
}

/** A fault that makes a tool unusable. With a lesser one, such as a Python regex, the server checks the arguments. */
function inputFault(schema: JsonSchema): string | undefined {
  if (![schema.type ?? "object"].flat().includes("object")) return "its arguments are not an object";
  const fault = schemaFault(schema);
  return nestsTooDeeply(schema) || fault?.includes("/$ref ") ? fault : undefined;
}

function sortedKeys(record: Record<string, unknown>): Record<string, unknown> {
  const sorted = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(sorted);
    return isRecord(value) ? sortedKeys(value) : value;
  };
  const keys = Object.keys(record).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(record[key])]));
}

function fileOf(server: McpServer, places: Places): string {
  return join(places.weftHome, "cache", "mcp", `${jsonDigest([server.name, places.workspace]).slice(0, 32)}.json`);
}

/** The listing from the last time that the server ran with this address in this workspace. */
export function cachedListing(server: McpServer, places: Places): Listing | undefined {
  const file = orUndefined(() => saved.parse(JSON.parse(readFileSync(fileOf(server, places), "utf8"))));
  return file?.address === jsonDigest(server.address) ? file.listing : undefined;
}

export function cacheListing(server: McpServer, places: Places, listing: Listing): void {
  try {
    const content = { version: 1, address: jsonDigest(server.address), listing };
    writePrivateJson(fileOf(server, places), content, { flush: false }); // A cache is not worth a wait for the disk.
  } catch {
    // Without the file, the next start waits for the server's own list.
  }
}
