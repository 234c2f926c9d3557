import { serial } from "./serial.ts";
import {
  argumentsJson,
  automaticCache,
  demand,
  demandObjectRoot,
  outputTokens,
  pieces,
  type Script,
  type Seen,
  type ServerOptions,
  sse,
  startServer,
} from "./server.ts";

export { inOrder, type Script, type Seen } from "./server.ts";

const NAME = /^[\w-]{1,64}$/;

function checkRules({ body }: Seen) {
  demand(body.stream === true, "This server only streams");
  demand(
    body.tools === undefined || (body.tools.length > 0 && body.tools.length <= 128),
    "Invalid 'tools': bad length",
  );
  for (const { function: tool } of body.tools ?? []) {
    demand(NAME.test(tool.name), `Invalid tool name ${tool.name}`);
    demandObjectRoot(tool.parameters, `Invalid schema for function '${tool.name}'`);
  }
  const ids = new Set<string>();
  const open = new Set<string>();
  for (const [index, message] of body.messages.entries()) {
    demand(index === 0 || !["system", "developer"].includes(message.role), "System message must be at the beginning");
    if (message.role === "tool") {
      demand(open.delete(message.tool_call_id), `The tool message ${message.tool_call_id} answers no call`);
      demand(!JSON.stringify(message.content).includes('"image_url"'), "Only user messages may hold an image_url");
      continue;
    }
    demand(!open.size, "An assistant message with 'tool_calls' must be followed by tool messages");
    demand(message.content?.length || message.tool_calls, `messages[${index}] is empty`);
    demand(message.tool_calls?.length !== 0, `messages[${index}].tool_calls is an empty array`);
    if (message.role === "assistant" && body.tools && /deepseek/.test(body.model)) {
      demand(typeof message.reasoning_content === "string", "The reasoning_content must be passed back to the API");
    }
    for (const call of message.tool_calls ?? []) {
      demand(/^.{1,40}$/.test(call.id) && !ids.has(call.id), `The call id ${call.id} is too long or used twice`);
      demand(NAME.test(call.function.name), `Invalid function name ${call.function.name}`);
      JSON.parse(call.function.arguments);
      ids.add(call.id);
      open.add(call.id);
    }
  }
  demand(!open.size, "An assistant message with 'tool_calls' must be followed by tool messages");
}

/** The bytes of a stream with these deltas. Without `finish` it has no ending. */
export function chatStream(deltas: object[], finish?: string) {
  const chunk = (delta: object, finish_reason: string | null = null) =>
    sse({ id: "r", choices: [{ index: 0, delta, finish_reason }] });
  return deltas.map((delta) => chunk(delta)).join("") + (finish ? `${chunk({}, finish)}data: [DONE]\n\n` : "");
}

function frames(script: Script, seen: Seen) {
  const base = { id: `chatcmpl-${++serial.last}`, object: "chat.completion.chunk", created: 0, model: seen.body.model };
  const chunk = (delta: object, finish_reason: string | null = null) =>
    sse({ ...base, choices: [{ index: 0, delta, finish_reason }] });
  const calls = (script.calls ?? []).flatMap((call, index) => [
    { index, id: call.id ?? `call_${++serial.last}`, type: "function", function: { name: call.name, arguments: "" } },
    ...pieces(argumentsJson(call)).map((piece) => ({ index, function: { arguments: piece } })),
  ]);
  const usage = {
    prompt_tokens: seen.input,
    completion_tokens: outputTokens(script),
    total_tokens: seen.input + outputTokens(script),
    prompt_tokens_details: { cached_tokens: seen.cached },
  };
  return [
    chunk({ role: "assistant", content: "" }),
    ...pieces(script.thinking).map((reasoning_content) => chunk({ reasoning_content })),
    ...pieces(script.text).map((content) => chunk({ content })),
    ...calls.map((call) => chunk({ tool_calls: [call] })),
    chunk({}, script.length ? "length" : calls.length ? "tool_calls" : "stop"),
    seen.body.stream_options?.include_usage ? sse({ ...base, choices: [], usage }) : "",
    "data: [DONE]\n\n",
  ];
}

export const openAiError = (status: number, message: string, code?: string) => ({
  error: { message, type: status < 500 ? "invalid_request_error" : "server_error", code },
});

/** A strict Chat Completions server with a prefix cache. `url` is its base URL. */
export function startChatServer(options: ServerOptions) {
  const cache = automaticCache(({ body }) => [body.tools, ...body.messages], 1024, 128);
  return startServer(
    {
      base: "/v1",
      path: /\/v1\/chat\/completions(\?|$)/,
      check(seen) {
        checkRules(seen);
        cache.measure(seen);
      },
      store: cache.store,
      overflow: (input, window) => ({
        status: 400,
        code: "context_length_exceeded",
        message: `This model's maximum context length is ${window} tokens. However, your messages resulted in ${input} tokens.`,
      }),
      error: openAiError,
      frames,
      endFrames: 3,
    },
    options,
  );
}
