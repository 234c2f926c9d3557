import { openBrowser } from "../../../host/oauth/redirect.ts";
import { configFiles, entryProblem, type HttpAddress, hasOwnAuthorization } from "../../../mcp/config.ts";
import { namesIn, writeEntry } from "../../../mcp/config-file.ts";
import type { Connection } from "../../../mcp/connection.ts";
import { UsageError } from "../../../parse/parse.ts";
import { splitWords } from "../../../sources/skills/template.ts";
import { printable } from "../../../text/printable.ts";
import { counted, messageOf, oneLine } from "../../../text/strings.ts";
import { suggestion } from "../../../text/suggest.ts";
import { table } from "../../../text/table.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { LiveSession } from "../../session/session.ts";
import type { Outcome } from "../command.ts";
import { reload } from "../reload.ts";
import { entryIn } from "./entry.ts";

const STATUS_WAIT_MS = 2000;
/** A new server may first have to be downloaded, as by `npx`. */
const START_WAIT_MS = 30_000;

/** `/mcp` and its subcommands. */
export async function manageServers(session: LiveSession, args: string): Promise<Outcome> {
  const [action, ...words] = splitWords(args);
  switch (action) {
    case undefined:
    case "list":
      return { text: await statusText(session.runtime) };
    case "add":
      return session.exclusive((signal) => add(session, words, signal));
    case "remove":
      return session.exclusive(() => remove(session, onlyName(action, words)));
    case "login": {
      const named = words.filter((word) => word !== "--no-browser");
      return login(session, onlyName(action, named), named.length === words.length);
    }
    case "logout":
      return logout(session.runtime, onlyName(action, words));
    default:
      throw new UsageError("/mcp takes nothing, or add, remove, login or logout");
  }
}

function onlyName(action: string, [name, ...extra]: string[]): string {
  if (!name || extra.length > 0) throw new UsageError(`Name one server: /mcp ${action} NAME`);
  return name;
}

async function statusText({ resources: { mcp, mcpConfig } }: Runtime, only?: string): Promise<string> {
  await mcp?.ready(STATUS_WAIT_MS);
  const rows = (mcp?.status() ?? [])
    .filter(({ name }) => name === (only ?? name))
    .map(({ name, state, transport, tools, prompts, hasResources, source, detail }) => {
      const offers = [counted(tools, "tool"), prompts > 0 && counted(prompts, "prompt"), hasResources && "resources"];
      return [name, state, transport, offers.filter(Boolean).join(", "), source, detail];
    });
  const none =
    mcpConfig.untrusted.length > 0
      ? "No MCP server is running, since this folder is not trusted. /trust starts the project's."
      : "No MCP server is set up. Add one with /mcp add NAME URL, or /mcp add NAME COMMAND.";
  return table(rows) || none;
}

function find({ resources }: Runtime, name: string): Connection | undefined {
  return resources.mcp?.connections.find(({ server }) => server.name === name);
}

async function add({ runtime, options }: LiveSession, words: string[], signal: AbortSignal): Promise<Outcome> {
  const { name, project, entry } = entryIn(words);
  const problem = entryProblem(entry, runtime.places);
  if (problem) throw new UsageError(`The server was not added: ${problem}`);
  const files = configFiles(runtime.places);
  const path = project ? files.shared : files.own;
  if ((await namesIn(path)).includes(name))
    throw new UsageError(`${path} already has a server named ${name}. Choose another name, or /mcp remove ${name}`);
  await writeEntry(path, name, entry);
  await reload(runtime, options, false);

  const connection = find(runtime, name);
  const added = `Added ${name} to ${path}.`;
  if (project && !runtime.resources.trusted) return { reloaded: true, text: `${added} /trust starts it.` };
  if (connection?.server.source !== path) {
    const why = connection ? `the one in ${connection.server.source} wins` : "another entry is faulty or turns it off";
    return { reloaded: true, text: `${added} It is not running, since ${why}.` };
  }
  if (connection.state.is === "starting") await connection.ensureStarted(START_WAIT_MS, signal);
  return { reloaded: true, text: `${added}\n${await statusText(runtime, name)}` };
}

/** Removes the entry that wins, and the sign-in that went with it. */
async function remove({ runtime, options }: LiveSession, name: string): Promise<Outcome> {
  const { own, shared, weft } = configFiles(runtime.places);
  const running = find(runtime, name)?.server;
  const known: string[] = [];
  for (const path of running ? [weft, shared, own].filter((each) => each === running.source) : [weft, shared, own]) {
    known.push(...(await namesIn(path)));
    if (!known.includes(name)) continue;
    await writeEntry(path, name, undefined);
    await reload(runtime, options, false);
    if (running && running.address.type !== "stdio") await forgetSignIn(runtime, running.address);
    const other = find(runtime, name)?.server.source;
    return { reloaded: true, text: `Removed ${name} from ${path}.${other ? ` The one in ${other} now applies.` : ""}` };
  }
  if (running) throw new UsageError(`${name} comes from ${running.source}, so remove it there`);
  throw new UsageError(`There is no MCP server ${name}.${suggestion(name, known) || " /mcp lists them."}`);
}

function remoteServer(runtime: Runtime, name: string): { connection: Connection; address: HttpAddress } {
  const connection = find(runtime, name);
  const names = runtime.resources.mcpConfig.servers.map((server) => server.name);
  if (!connection)
    throw new UsageError(`There is no MCP server ${name}.${suggestion(name, names) || " /mcp lists them."}`);
  const { address, source } = connection.server;
  if (address.type === "stdio")
    throw new UsageError(`${name} is a local program, with no sign-in. Give it keys in its "env"`);
  if (hasOwnAuthorization(address))
    throw new UsageError(`${name} uses the Authorization header in ${source}. To sign in instead, remove that`);
  return { connection, address };
}

async function login({ runtime, signal }: LiveSession, name: string, opensBrowser: boolean): Promise<Outcome> {
  const { places, events, askUser } = runtime;
  const { connection, address } = remoteServer(runtime, name);
  async function show(page: URL): Promise<void> {
    events.emit({ type: "notice", level: "info", text: `Sign in to ${name} at:\n${page.href}` });
    if (opensBrowser) await openBrowser(page);
  }
  try {
    // A server says where to sign in by refusing a request.
    if (connection.state.is === "starting") await connection.ensureStarted(START_WAIT_MS, signal);
    const { signIn } = await import("../../../mcp/oauth/sign-in.ts");
    await signIn(address, { places, challenge: connection.challenge, signal, show, askUser });
    await connection.restart(signal);
  } catch (error) {
    const cause = signal.aborted ? "it was cancelled" : oneLine(printable(messageOf(error)), 400);
    const remedy = /regist/i.test(cause)
      ? '. Register weft with the service, and set "oauth": {"clientId", "callbackPort"}'
      : "";
    throw new UsageError(`Signing in to ${name} failed: ${cause}${remedy}`);
  }
  return { text: `Signed in to ${name}.\n${await statusText(runtime, name)}` };
}

async function logout(runtime: Runtime, name: string): Promise<Outcome> {
  const had = await forgetSignIn(runtime, remoteServer(runtime, name).address);
  return { text: had ? `Signed out of ${name}.` : `You were not signed in to ${name}.` };
}

async function forgetSignIn({ places }: Runtime, { url }: HttpAddress): Promise<boolean> {
  const { savedGrant, saveGrant } = await import("../../../mcp/oauth/tokens.ts");
  if (!(await savedGrant(url, places))) return false;
  await saveGrant(url, places, undefined);
  return true;
}
