import { openAiError } from "./chat.ts";
import { serial } from "./serial.ts";
import {
  argumentsJson,
  demand,
  demandObjectRoot,
  outputTokens,
  type Prefix,
  pieces,
  prefixesOf,
  type Script,
  type Seen,
  type ServerOptions,
  sse,
  startServer,
} from "./server.ts";

const LEAST_CACHED = 1024;
const BY_BREAKPOINTS = /gpt-(5\.6|6)/;

// Ids and encrypted content say what they belong to, so a server that starts afresh can still check them.
const reasoningIdOf = (id: string) => /_after_(rs_\d+)$/.exec(id)?.[1];
const seal = (model: string, id: string) => Buffer.from(`${model} ${id}`).toString("base64");

function checkRules({ body }: Seen) {
  demand(body.stream && body.store === false, "This server only streams, and stores nothing");
  demand(!(body.max_output_tokens < 16), "max_output_tokens is below the minimum of 16");
  demand(!(body.prompt_cache_key?.length > 64), "prompt_cache_key is too long");
  const explicit = JSON.stringify(body).includes('"prompt_cache_breakpoint":') || body.prompt_cache_options;
  demand(!explicit || BY_BREAKPOINTS.test(body.model), "prompt_cache_options is not supported on this model");
  for (const tool of body.tools ?? []) {
    demand(/^[\w-]{1,64}$/.test(tool.name), `Invalid tool name ${tool.name}`);
    demandObjectRoot(tool.parameters, `Invalid schema for function '${tool.name}'`);
  }
  const open = new Set<string>();
  const ids = new Set<string>();
  for (const [index, item] of body.input.entries()) {
    if (item.id) {
      const prefix = { reasoning: "rs_", function_call: "fc_", message: "msg_" }[item.type];
      demand(item.id.startsWith(prefix) && item.id.length <= 64, `Invalid 'input[${index}].id'`);
      const needed = reasoningIdOf(item.id);
      demand(!needed || ids.has(needed), `Item '${item.id}' was provided without its required 'reasoning' item`);
      ids.add(item.id);
    }
    if (item.type === "reasoning") {
      demand(item.encrypted_content, `Item with id '${item.id}' not found`);
      demand(item.encrypted_content === seal(body.model, item.id), "invalid_encrypted_content");
      const follower = reasoningIdOf(body.input[index + 1]?.id ?? "");
      demand(follower === item.id, `Item '${item.id}' was provided without its required following item`);
    } else if (item.type === "function_call") {
      demand(/^.{1,64}$/.test(item.call_id) && !ids.has(item.call_id), "The call_id is too long or used twice");
      demand(/^[\w-]{1,64}$/.test(item.name), `Invalid function name ${item.name}`);
      JSON.parse(item.arguments);
      ids.add(item.call_id);
      open.add(item.call_id);
    } else if (item.type === "function_call_output") {
      demand(open.delete(item.call_id), "No tool call found for function call output");
    } else if (typeof item.content !== "string") {
      const kind = item.role === "assistant" ? /^output_text$/ : /^input_(text|image)$/;
      demand(
        item.content.length && item.content.every((part) => kind.test(part.type)),
        `Invalid 'input[${index}].content'`,
      );
    }
  }
  demand(!open.size, "No tool output found for function call");
}

/** The prefixes that the cache can hold: any, on older models, and only those at breakpoints on newer ones. */
function cachePoints({ body }: Seen) {
  const items = body.input.map((item) => JSON.stringify(item).replace(/,"prompt_cache_breakpoint":\{[^}]*\}/g, ""));
  const head = [body.model, body.reasoning?.effort, body.tools, body.instructions];
  const prefixes = prefixesOf([head, ...items.map((item) => JSON.parse(item))]).slice(1);
  const implicit = body.prompt_cache_options?.mode !== "explicit";
  const marked = prefixes.filter(
    (_, index) => items[index] !== JSON.stringify(body.input[index]) || (implicit && index === items.length - 1),
  );
  const points = BY_BREAKPOINTS.test(body.model) ? marked.slice(-4) : prefixes;
  // A request that marks nothing finds the implicit breakpoints of those before it.
  const readable = implicit && marked.length === 1 ? prefixes : points;
  const large = (point: Prefix) => point.tokens >= LEAST_CACHED;
  return { size: prefixes.at(-1)?.tokens ?? 0, points: points.filter(large), readable: readable.filter(large) };
}

function outputOf(script: Script, model: string) {
  const id = `rs_${++serial.last}`;
  const named = (prefix: string) => `${prefix}_${++serial.last}${script.thinking ? `_after_${id}` : ""}`;
  const summary = [{ type: "summary_text", text: script.thinking }];
  const content = [{ type: "output_text", text: script.text, annotations: [] }];
  const phase = script.calls?.length ? "commentary" : "final_answer";
  return [
    ...(script.thinking ? [{ type: "reasoning", id, summary, encrypted_content: seal(model, id) }] : []),
    ...(script.text
      ? [{ type: "message", id: named("msg"), role: "assistant", status: "completed", phase, content }]
      : []),
    ...(script.calls ?? []).map((call) => ({
      type: "function_call",
      id: named("fc"),
      call_id: call.id ?? `call_${serial.last}`,
      name: call.name,
      arguments: argumentsJson(call),
      status: "completed",
    })),
  ];
}

function frames(script: Script, seen: Seen) {
  let sequence_number = 0;
  const event = (type: string, rest: object) =>
    sse({ type: `response.${type}`, sequence_number: sequence_number++, ...rest }, `response.${type}`);
  const output = outputOf(script, seen.body.model);
  const response = {
    id: `resp_${++serial.last}`,
    object: "response",
    model: seen.body.model,
    status: "in_progress",
    output: [],
  };
  const usage = {
    input_tokens: seen.input,
    input_tokens_details: { cached_tokens: seen.cached, cache_write_tokens: seen.written },
    output_tokens: outputTokens(script),
  };
  function itemFrames(item, output_index: number) {
    const at = { output_index, item_id: item.id };
    const added = (blank: object) => event("output_item.added", { ...at, item: { ...item, ...blank } });
    const deltas = (type: string, whole: string | undefined, more = {}) =>
      pieces(whole).map((delta) => event(`${type}.delta`, { ...at, ...more, delta }));
    if (item.type === "function_call")
      return [added({ arguments: "" }), ...deltas("function_call_arguments", item.arguments)];
    if (item.type === "reasoning") {
      return [
        added({ summary: [], encrypted_content: "partial" }),
        event("reasoning_summary_part.added", { ...at, summary_index: 0, part: { type: "summary_text", text: "" } }),
        ...deltas("reasoning_summary_text", script.thinking, { summary_index: 0 }),
      ];
    }
    return [
      added({ content: [] }),
      event("content_part.added", {
        ...at,
        content_index: 0,
        part: { type: "output_text", text: "", annotations: [] },
      }),
      ...deltas("output_text", script.text, { content_index: 0 }),
    ];
  }
  const status = script.length ? "incomplete" : "completed";
  const incomplete_details = script.length ? { reason: "max_output_tokens" } : null;
  return [
    event("created", { response }),
    ...output.flatMap((item, output_index) => [
      ...itemFrames(item, output_index),
      event("output_item.done", { output_index, item }),
    ]),
    event(status, { response: { ...response, status, incomplete_details, output, usage } }),
  ];
}

/** A strict OpenAI Responses server. */
export function startResponsesServer(options: ServerOptions) {
  const entries = new Set<string>();
  return startServer(
    {
      base: "/v1",
      path: /^\/v1\/responses$/,
      check(seen) {
        checkRules(seen);
        const { size, points, readable } = cachePoints(seen);
        const hit = readable.findLast((point) => entries.has(point.key))?.tokens ?? 0;
        const newer = BY_BREAKPOINTS.test(seen.body.model);
        seen.input = size;
        seen.cached = newer ? hit : hit - (hit % 128);
        seen.written = newer ? (points.at(-1)?.tokens ?? 0) - hit : 0;
      },
      store(seen) {
        for (const point of cachePoints(seen).points) entries.add(point.key);
      },
      overflow: () => ({
        status: 400,
        code: "context_length_exceeded",
        message: "Your input exceeds the context window of this model.",
      }),
      error: openAiError,
      frames,
      endFrames: 1,
    },
    options,
  );
}
