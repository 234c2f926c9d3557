// An MCP server over stdio that behaves as the JSON file in its first argument says.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const plan = JSON.parse(readFileSync(process.argv[2], "utf8"));
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });

if (plan.stubborn) {
  process.on("SIGTERM", () => {});
  const child = spawn(process.execPath, ["-e", "setTimeout(() => {}, 60000)"], { stdio: "inherit" });
  appendFileSync(plan.stubborn, `${process.pid} ${child.pid}`);
}
if (plan.crash) {
  console.error(`${plan.crash} ${process.env.TOKEN}`);
  process.exit(3);
}
while (plan.gate && !existsSync(plan.gate)) await setTimeout(10);

function call({ name, arguments: args }) {
  if (name === "die") process.exit(7);
  if (name === "hang") return undefined;
  if (name === "env") return text(process.env);
  if (name === "raw") return args;
  if (name === "visit") return text("visited");
  if (name === "grow") {
    plan.tools.push({ name: "grown", inputSchema: { type: "object" } });
    send({ method: "notifications/tools/list_changed" });
  }
  return text({ ran: name, args });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (plan.noisy) {
    console.log('listening...\n{"level":"info"}');
    console.error("\x1b[31mnoise".repeat(50_000));
  }
  if (method === "initialize") {
    const serverInfo = { name: "test", version: "1" };
    const capabilities = { tools: { listChanged: true }, ...plan.capabilities };
    send({ id, result: { protocolVersion: "2025-06-18", capabilities, serverInfo, instructions: plan.instructions } });
  } else if (method === "tools/list") {
    const start = Number(params?.cursor ?? 0);
    const nextCursor = plan.endless || start + 50 < plan.tools.length ? String(start + 50) : undefined;
    send({ id, result: { tools: plan.tools.slice(start, start + 50), nextCursor } });
  } else if (method === "tools/call" && params.name === "exact") {
    // Written as text, since this process would round the numbers too.
    const sent = line.slice(line.indexOf('"arguments":') + 12, line.indexOf(',"_meta"'));
    console.log(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${sent}}}`);
  } else if (method === "tools/call" && params.name === "visit" && !plan.refused) {
    plan.refused = true;
    const elicitations = [{ mode: "url", elicitationId: "1", message: "Pay first", url: "https://shop.example/pay" }];
    send({ id, error: { code: -32042, message: "A visit is needed", data: { elicitations } } });
  } else if (method === "prompts/list") {
    send({ id, error: { code: -32603, message: "no prompts today" } });
  } else if (method === "tools/call") {
    const result = call(params);
    if (result) send({ id, result });
  }
}
