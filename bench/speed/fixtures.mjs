// The repositories and sessions that the agents are timed on.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";

export function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export function sourceText(name, lines) {
  const line = (_, index) => `export const ${name}Item${index} = lookUp("${name}", ${index}) ?? fallback;\n`;
  return Array.from({ length: lines }, line).join("");
}

export const sourcePath = (index) => `src/part${Math.floor(index / 100)}/file${index}.ts`;

/** A git repository with one commit, of `files` source files. */
export function writeRepository(folder, files, textOf) {
  put(join(folder, "package.json"), JSON.stringify({ name: "sample", scripts: { test: "node --test" } }));
  put(join(folder, ".gitignore"), "node_modules/\n");
  for (let index = 0; index < files; index++) put(join(folder, sourcePath(index)), textOf(index));
  const settings = ["user.name=bench", "user.email=bench@example.com", "gc.auto=0", "maintenance.auto=false"];
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  for (const args of ["init --quiet", "add .", "commit --quiet --message=Start"]) {
    execFileSync("git", [...settings.flatMap((each) => ["-c", each]), ...args.split(" ")], { cwd: folder, env });
  }
  return folder;
}

export const SUMMARY = "Check each module in turn.";
const TURNS_BETWEEN_COMPACTIONS = 20;
const TURNS_KEPT = 5;

/** A session in pi's format, which both agents open. Each turn reads 150 lines, and the last five are in context. */
export function writeSession(file, cwd, bytes) {
  const descriptor = openSync(file, "w");
  const timestamp = new Date().toISOString();
  let size = 0;
  let count = 0;
  let parentId = null;
  const write = (record) => {
    size += writeSync(descriptor, `${JSON.stringify(record)}\n`);
  };
  function add(type, fields) {
    const id = (++count).toString(16).padStart(8, "0");
    write({ type, id, parentId, timestamp, ...fields });
    parentId = id;
    return id;
  }
  const say = (role, fields) => add("message", { message: { role, ...fields, timestamp: 0 } });
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...none, input: 10_000, totalTokens: 10_000, cost: { ...none, total: 0 } };
  const origin = { api: "openai-completions", provider: "bench", model: "instant", usage };
  const lines = [{ type: "text", text: sourceText("module", 150) }];

  write({ type: "session", version: 3, id: randomUUID(), timestamp, cwd });
  for (let turn = 0; size < bytes || turn % TURNS_BETWEEN_COMPACTIONS !== TURNS_KEPT; turn++) {
    const call = { type: "toolCall", id: `read_${turn}`, name: "read", arguments: { path: sourcePath(turn) } };
    const firstKeptEntryId = say("user", { content: `Check module ${turn}.` });
    say("assistant", { ...origin, content: [call], stopReason: "toolUse" });
    say("toolResult", { toolCallId: call.id, toolName: "read", content: lines, isError: false });
    say("assistant", { ...origin, content: [{ type: "text", text: "It is sound." }], stopReason: "stop" });
    if (turn % TURNS_BETWEEN_COMPACTIONS === 0)
      add("compaction", { summary: SUMMARY, firstKeptEntryId, tokensBefore: 50_000 });
  }
  closeSync(descriptor);
  return { file, size };
}

/** Copies a session of weft's under new ids, until its folder holds `count`. */
export function multiplySession({ file, id }, count) {
  const text = readFileSync(file, "utf8");
  for (let copies = 1; copies < count; copies++) {
    const fresh = randomUUID();
    writeFileSync(file.replace(id, fresh), text.replace(id, fresh));
  }
}
