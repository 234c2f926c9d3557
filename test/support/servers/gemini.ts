import { serial } from "./serial.ts";
import {
  argumentsJson,
  automaticCache,
  demand,
  demandObjectRoot,
  hash,
  outputTokens,
  pieces,
  type Script,
  type Seen,
  type ServerOptions,
  startServer,
} from "./server.ts";

const modelOf = (seen: Seen) => /models\/(.+):/.exec(seen.url)?.[1] ?? "";
const signs = (seen: Seen) => !/gemini-2/.test(modelOf(seen));

/** A signature belongs to one part: it is not valid on another. */
const sign = (seen: Seen, part) => hash(JSON.stringify([modelOf(seen), part.text, part.functionCall?.name]));

function checkRules(seen: Seen) {
  const { contents, tools, generationConfig } = seen.body;
  const { thinkingLevel, thinkingBudget } = generationConfig?.thinkingConfig ?? {};
  demand(
    !thinkingLevel || (signs(seen) && thinkingBudget === undefined),
    "Thinking level is not supported for this model",
  );
  for (const [index, tool] of (tools?.[0].functionDeclarations ?? []).entries()) {
    demand(/^[A-Za-z_][\w.:-]{0,127}$/.test(tool.name), `function_declarations[${index}].name: Invalid function name`);
    demandObjectRoot(tool.parametersJsonSchema, `function_declarations[${index}].parameters`);
  }
  const turnStart = contents.findLastIndex(
    ({ role, parts }) => role === "user" && !parts.some((part) => part.functionResponse),
  );
  let open = [];
  for (const [index, { role, parts }] of contents.entries()) {
    demand(["user", "model"].includes(role) && parts.length, "contents.parts must not be empty");
    const responses = parts.flatMap((part) => part.functionResponse ?? []);
    demand(
      responses.length === open.length,
      "The number of function response parts must equal that of function call parts",
    );
    demand(!open.length || parts.length === open.length, "A function response turn may hold nothing else");
    for (const { id, name } of open) {
      demand(
        responses.some((response) => response.name === name && response.id === id),
        "A function response has the wrong id",
      );
      demand(id || !signs(seen), "A function call lacks its id");
    }
    for (const part of parts) {
      demand(part.text !== "" || part.thoughtSignature, "A text part is empty");
      const valid = [undefined, "skip_thought_signature_validator", sign(seen, part)];
      demand(valid.includes(part.thoughtSignature), "Corrupted thought signature");
    }
    const calls = parts.filter((part) => part.functionCall);
    demand(!calls.length || contents[index - 1]?.role === "user", "A function call turn must come after a user turn");
    const checked = calls.length && signs(seen) && index > turnStart;
    demand(!checked || calls[0].thoughtSignature, "Function call is missing a thought_signature");
    open = calls.map((part) => part.functionCall);
  }
  demand(contents.at(-1).role === "user", "Requests ending with a model turn are not supported");
}

function frames(script: Script, seen: Seen) {
  const responseId = `r${++serial.last}`;
  const chunk = (parts: object[], rest = {}, usageMetadata?: object) =>
    `data: ${JSON.stringify({ candidates: [{ content: { role: "model", parts }, ...rest }], usageMetadata, responseId })}\r\n\r\n`;
  const signed = (part: object) => (signs(seen) ? { ...part, thoughtSignature: sign(seen, part) } : part);
  const calls = (script.calls ?? []).map((call, index) => {
    const id = signs(seen) ? (call.id ?? `g${++serial.last}`) : undefined;
    const part = { functionCall: { id, name: call.name, args: JSON.parse(argumentsJson(call)) } };
    return index ? part : signed(part);
  });
  const thoughtsTokenCount = script.thinking ? 2 : 0;
  const usage = {
    promptTokenCount: seen.input,
    cachedContentTokenCount: seen.cached || undefined,
    candidatesTokenCount: outputTokens(script) - thoughtsTokenCount,
    thoughtsTokenCount,
  };
  return [
    ...pieces(script.thinking).map((text) => chunk([{ text, thought: true }])),
    ...pieces(script.text).map((text) => chunk([{ text }])),
    ...calls.map((call) => chunk([call])),
    chunk(
      [calls.length ? { text: "" } : signed({ text: "" })],
      { finishReason: script.length ? "MAX_TOKENS" : "STOP" },
      usage,
    ),
  ];
}

const STATUSES = { 400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED" };

/** A strict Gemini server. */
export function startGeminiServer(options: ServerOptions) {
  const cache = automaticCache((seen) => {
    const { systemInstruction, tools, contents } = seen.body;
    return [
      modelOf(seen),
      systemInstruction,
      tools,
      ...contents.flatMap(({ role, parts }) => parts.map((part) => [role, part])),
    ];
  }, 4096);
  return startServer(
    {
      base: "/v1beta",
      path: /^\/v1(beta)?\/models\/[^/]+:streamGenerateContent\?alt=sse$/,
      check(seen) {
        checkRules(seen);
        cache.measure(seen);
      },
      store: cache.store,
      overflow: (input, window) => ({
        status: 400,
        message: `The input token count (${input}) exceeds the maximum number of tokens allowed (${window}).`,
      }),
      error: (code, message) => ({ error: { code, message, status: STATUSES[code] ?? "UNAVAILABLE" } }),
      frames,
      endFrames: 1,
    },
    options,
  );
}
