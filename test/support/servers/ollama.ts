import {
  argumentsJson,
  automaticCache,
  demand,
  outputTokens,
  pieces,
  type Script,
  type Seen,
  type ServerOptions,
  startServer,
} from "./server.ts";

function checkRules({ body }: Seen) {
  // The real server would answer these with a 200, having cut the prompt.
  demand(body.options?.num_ctx > 0, "Without num_ctx the window is 4,096 tokens");
  demand(body.truncate === false && body.shift === false, "A long prompt would be cut silently");
  let open: string[] = [];
  for (const [index, message] of body.messages.entries()) {
    demand(typeof message.content === "string", "cannot unmarshal array into messages.content of type string");
    demand(message.role !== "system" || index === 0, "System message must be at the beginning");
    demand(
      (message.images ?? []).every((image) => /^[\w+/=]+$/.test(image)),
      "illegal base64 data",
    );
    if (message.role === "tool") {
      demand(open.shift() === message.tool_name, "A result does not follow its call");
      continue;
    }
    demand(!open.length, "A call has no result");
    const calls = (message.tool_calls ?? []).map((call) => call.function);
    demand(
      calls.every((call) => typeof call.arguments === "object"),
      "cannot unmarshal string into arguments",
    );
    open = calls.map((call) => call.name);
  }
  demand(!open.length, "A call has no result");
}

function frames(script: Script, seen: Seen) {
  const line = (message: object, rest = {}) =>
    `${JSON.stringify({ model: seen.body.model, message: { role: "assistant", content: "", ...message }, done: false, ...rest })}\n`;
  const counts = {
    prompt_eval_count: seen.input,
    prompt_eval_cached_count: seen.cached,
    eval_count: outputTokens(script),
  };
  return [
    ...pieces(script.thinking).map((thinking) => line({ thinking })),
    ...pieces(script.text).map((content) => line({ content })),
    ...(script.calls ?? []).map((call) =>
      line({
        tool_calls: [{ id: call.id, function: { name: call.name, arguments: JSON.parse(argumentsJson(call)) } }],
      }),
    ),
    line({}, { done: true, done_reason: script.length ? "length" : "stop", ...counts }),
  ];
}

/** A strict server of Ollama's native chat. Its calls have no ids unless the script gives them. */
export function startOllamaServer(options: ServerOptions) {
  const cache = automaticCache(({ body }) => [body.options.num_ctx, body.tools, ...body.messages], 0);
  return startServer(
    {
      base: "",
      path: /^\/api\/chat$/,
      contentType: "application/x-ndjson",
      check(seen) {
        checkRules(seen);
        cache.measure(seen);
        demand(seen.input <= seen.body.options.num_ctx, "the prompt is longer than the context length");
      },
      store: cache.store,
      overflow: () => ({ status: 400, message: "the prompt is longer than the context length" }),
      error: (_status, error) => ({ error }),
      frames,
      endFrames: 1,
    },
    options,
  );
}
