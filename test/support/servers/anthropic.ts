import { serial } from "./serial.ts";
import {
  argumentsJson,
  demand,
  demandObjectRoot,
  hash,
  outputTokens,
  pieces,
  prefixesOf,
  type Script,
  type Seen,
  type ServerOptions,
  sse,
  startServer,
} from "./server.ts";

const LEAST_CACHED = 1024;
const LOOK_BACK = 20;
const BINDS = /fable-5|(opus|sonnet)-5-5/;
const TO_4_5 = /-4-5/;

type Block = { role: string; type: string; marked: boolean; bare: Record<string, unknown> };

/** Tools, system and messages as one list of blocks, apart from their markers. */
function blocksOf({ body }: Seen): Block[] {
  const groups = [
    { role: "tools", content: body.tools ?? [] },
    { role: "system", content: body.system ?? [] },
    ...body.messages,
  ];
  return groups.flatMap(({ role, content }) =>
    (typeof content === "string" ? [{ type: "text", text: content }] : content).map(({ cache_control, ...bare }) => ({
      role,
      type: bare.type,
      marked: Boolean(cache_control),
      bare,
    })),
  );
}

const isThinking = (block: Block) => /thinking$/.test(block.type);

/** For each block, what a signature there covers: all that comes before it, but for other thinking. */
function bindings(blocks: Block[]) {
  let covered = "";
  const before = blocks.map((block) => {
    const here = covered;
    if (!isThinking(block)) covered = hash(covered + JSON.stringify([block.role, block.bare]));
    return here;
  });
  return [...before, covered];
}

const sign = (model: string, thinking: unknown, binding: string) => `${hash(model + thinking)}.${binding}`;

function checkSettings({ body, headers }: Seen) {
  demand(headers["anthropic-version"], "anthropic-version: header is required");
  demand(body.stream && body.max_tokens > 0, "max_tokens: Field required");
  const { type, budget_tokens, block_binding } = body.thinking ?? {};
  demand(
    type !== (TO_4_5.test(body.model) ? "adaptive" : "enabled"),
    `thinking.type.${type} is not supported on this model`,
  );
  demand(
    type !== "enabled" || (budget_tokens >= 1024 && budget_tokens < body.max_tokens),
    "budget_tokens is out of range",
  );
  demand(type !== "disabled" || !BINDS.test(body.model), "thinking.type.disabled is not supported on this model");
  const beta = String(headers["anthropic-beta"]).includes("thinking-binding-controls-2026-08-01");
  demand(!block_binding || (beta && type !== "disabled"), "thinking.block_binding: Extra inputs are not permitted");
  demand(!["any", "tool"].includes(body.tool_choice?.type), "tool_choice may not force a tool");
  for (const [index, tool] of (body.tools ?? []).entries()) {
    demand(/^[\w-]{1,128}$/.test(tool.name), `tools.${index}.name: String should match pattern`);
    demandObjectRoot(tool.input_schema, `tools.${index}.input_schema`);
    const keys = Object.keys(tool.input_schema.properties ?? {});
    demand(
      keys.every((key) => /^[\w.-]{1,64}$/.test(key)),
      `tools.${index}.input_schema.properties: bad property key`,
    );
  }
}

function checkMessages({ body }: Seen) {
  const ids = new Set<string>();
  let open: string[] = [];
  for (const { role, content } of body.messages) {
    demand(["user", "assistant"].includes(role) && content.length, "messages: bad role or empty content");
    const results = content.filter((block) => block.type === "tool_result");
    const leading = content.slice(0, open.length).map((block) => block.tool_use_id);
    demand(
      open.every((id) => leading.includes(id)),
      "tool_use ids were found without `tool_result` blocks immediately after",
    );
    demand(results.length === open.length, "unexpected `tool_use_id` found in `tool_result` blocks");
    for (const result of results.filter((block) => block.is_error)) {
      demand(result.content.length && result.content.every((part) => part.type === "text"), "is_error needs text");
    }
    for (const block of [...content, ...results.flatMap((result) => result.content)]) {
      demand(block.type !== "text" || block.text.trim(), "text content blocks must contain non-whitespace text");
    }
    open = content.filter((block) => block.type === "tool_use").map((block) => block.id);
    for (const id of open) {
      demand(/^[\w-]{1,64}$/.test(id) && !ids.has(id), "tool_use ids must be unique and match the pattern");
      ids.add(id);
    }
  }
  demand(!open.length, "tool_use ids were found without `tool_result` blocks immediately after");
  const prefilled = body.messages.at(-1).role === "assistant";
  demand(!prefilled || TO_4_5.test(body.model), "This model does not support assistant message prefill");
}

/** The blocks that reach the model: all, less the thinking that the request lets it drop. */
function keptBlocks(seen: Seen) {
  const { model, thinking } = seen.body;
  const blocks = blocksOf(seen);
  const bound = bindings(blocks);
  return blocks.filter((block, index) => {
    if (block.type !== "thinking") return true;
    const expected = sign(model, block.bare.thinking, bound[index]);
    demand(
      String(block.bare.signature).split(".")[0] === expected.split(".")[0],
      "Invalid `signature` in `thinking` block",
    );
    if (!BINDS.test(model) || block.bare.signature === expected) return true;
    demand(
      thinking?.block_binding?.prefix_mismatch_behavior === "drop_block",
      "The block is bound to a different conversation",
    );
    return false;
  });
}

/** Each place that the cache can tell apart. A run of calls, or of results, is one step of the look-back. */
function positionsOf(seen: Seen) {
  const { model, thinking, output_config } = seen.body;
  const blocks = keptBlocks(seen);
  const settings = [thinking?.type ?? "adaptive", thinking?.budget_tokens, output_config?.effort];
  const first = blocks.findIndex((block) => block.role === "user");
  const prefixes = prefixesOf(
    blocks.map((block, index) => [index ? "" : model, index === first ? settings : "", block.role, block.bare]),
  );
  let step = 0;
  return blocks.map((block, index) => {
    if (!/^tool_/.test(block.type) || blocks[index - 1]?.type !== block.type) step++;
    return { ...prefixes[index], step, marked: block.marked };
  });
}

function frames(script: Script, seen: Seen) {
  const event = (type: string, rest: object = {}) => sse({ type, ...rest }, type);
  const blocks: [object, object[]][] = [];
  if (script.thinking) {
    const signature = sign(seen.body.model, script.thinking, bindings(blocksOf(seen)).at(-1) ?? "");
    const deltas = pieces(script.thinking).map((thinking) => ({ type: "thinking_delta", thinking }));
    blocks.push([
      { type: "thinking", thinking: "", signature: "" },
      [...deltas, { type: "signature_delta", signature }],
    ]);
  }
  if (script.text)
    blocks.push([{ type: "text", text: "" }, pieces(script.text).map((text) => ({ type: "text_delta", text }))]);
  for (const call of script.calls ?? []) {
    const deltas = ["", ...pieces(argumentsJson(call))].map((partial_json) => ({
      type: "input_json_delta",
      partial_json,
    }));
    blocks.push([{ type: "tool_use", id: call.id ?? `toolu_${++serial.last}`, name: call.name, input: {} }, deltas]);
  }
  const usage = {
    input_tokens: seen.input - seen.cached - seen.written,
    cache_read_input_tokens: seen.cached,
    cache_creation_input_tokens: seen.written,
    output_tokens: 1,
  };
  const stop_reason = script.length ? "max_tokens" : script.calls?.length ? "tool_use" : "end_turn";
  return [
    event("message_start", {
      message: {
        id: `msg_${++serial.last}`,
        type: "message",
        role: "assistant",
        model: seen.body.model,
        content: [],
        usage,
      },
    }),
    event("ping"),
    ...blocks.flatMap(([content_block, deltas], index) => [
      event("content_block_start", { index, content_block }),
      ...deltas.map((delta) => event("content_block_delta", { index, delta })),
      event("content_block_stop", { index }),
    ]),
    event("message_delta", {
      delta: { stop_reason, stop_sequence: null },
      usage: { output_tokens: outputTokens(script) },
    }),
    event("message_stop"),
  ];
}

const ERROR_TYPES = {
  401: "authentication_error",
  413: "request_too_large",
  429: "rate_limit_error",
  500: "api_error",
  529: "overloaded_error",
};

/** A strict Anthropic Messages server. Entries are written only at markers, and found only within the look-back. */
export function startAnthropicServer(options: ServerOptions) {
  const entries = new Set<string>();
  const writes = new WeakMap<Seen, string[]>();
  function check(seen: Seen) {
    checkSettings(seen);
    checkMessages(seen);
    demand(
      !blocksOf(seen).some((block) => block.marked && isThinking(block)),
      "A thinking block cannot have cache_control",
    );
    const positions = positionsOf(seen);
    const marks = positions.filter((position) => position.marked);
    demand(marks.length <= 4, "A maximum of 4 blocks with cache_control may be provided");
    const reached = positions.filter(({ tokens, step }) =>
      marks.some((mark) => mark.tokens >= tokens && mark.step - step < LOOK_BACK),
    );
    const written = marks.filter((mark) => mark.tokens >= LEAST_CACHED);
    seen.input = positions.at(-1)?.tokens ?? 0;
    seen.cached = reached.findLast(({ key }) => entries.has(key))?.tokens ?? 0;
    seen.written = Math.max(0, (written.at(-1)?.tokens ?? 0) - seen.cached);
    writes.set(
      seen,
      written.map((mark) => mark.key),
    );
  }
  return startServer(
    {
      base: "",
      path: /^\/v1\/messages(\?|$)/,
      check,
      store(seen) {
        for (const key of writes.get(seen) ?? []) entries.add(key);
      },
      overflow: (input, window) => ({
        status: 400,
        message: `prompt is too long: ${input} tokens > ${window} maximum`,
      }),
      error: (status, message) => ({
        type: "error",
        error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message },
      }),
      frames,
      endFrames: 1,
    },
    options,
  );
}
