// A model that answers at once, in OpenAI's Chat Completions format, so that all the time measured is the agent's.
import { once } from "node:events";
import { createServer } from "node:http";

/** After `script(calls, onFirst)` it makes those calls, one a reply, and then answers. `turns` has each one's times. */
export async function startModel() {
  let current = { calls: [], turns: [] };
  let serial = 0;
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray();
    const arrivedAt = performance.now();
    const { calls, turns, onFirst } = current;
    const isSummary = request.headers["x-request-purpose"] === "summary";
    if (turns.length === 0) onFirst?.();
    const call = isSummary ? undefined : calls[turns.length];
    const delta = call ? callDelta(call, ++serial) : { content: isSummary ? "## Goal\nRead every file." : "Done." };
    const bytes = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    const events = [
      { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      { choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
      { choices: [], usage: { prompt_tokens: Math.ceil(bytes / 4), completion_tokens: 20 } },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")}data: [DONE]\n\n`);
    if (isSummary) return;
    turns.push({ arrivedAt, repliedAt: performance.now() });
    current.lastRequest = chunks;
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    script(calls, onFirst) {
      current = { calls, onFirst, turns: [] };
      return current;
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

function callDelta({ name, ...args }, serial) {
  const call = { index: 0, id: `call_${serial}`, type: "function" };
  return { content: "", tool_calls: [{ ...call, function: { name, arguments: JSON.stringify(args) } }] };
}
