import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { ANTHROPIC, CHAT, type Format, GEMINI, OLLAMA, RESPONSES } from "../formats.ts";

// The stand-ins are only worth testing against if the vendors' own clients take them for the real thing.

const text = "I will read both files, and then compare them. 😀";
const thinking = "Two files, so two calls at once.";
const paths = [{ path: "src/a-rather-long-name.ts" }, { path: "b.ts" }];
const messages = [{ role: "user" as const, content: "hi" }];

async function serve(format: Format) {
  const server = await format.start({
    key: "k",
    respond: () => ({ text, thinking, calls: paths.map((path) => ({ name: "read", arguments: path })) }),
  });
  onTestFinished(server.close);
  return server;
}

test("OpenAI's client reads the Chat Completions stand-in", async () => {
  const server = await serve(CHAT);
  const client = new OpenAI({ apiKey: "k", baseURL: server.url });
  const reply = await client.chat.completions
    .stream({ model: "m", messages, stream_options: { include_usage: true } })
    .finalChatCompletion();
  expect(reply.choices[0].message.content).toBe(text);
  expect(reply.choices[0].message.tool_calls?.map((call) => JSON.parse(call.function.arguments))).toEqual(paths);
  expect(reply.usage?.prompt_tokens).toBe(server.requests[0].input);
});

test("OpenAI's client reads the Responses stand-in", async () => {
  const server = await serve(RESPONSES);
  const client = new OpenAI({ apiKey: "k", baseURL: server.url });
  const reply = await client.responses.stream({ model: "gpt-6.2-sol", store: false, input: messages }).finalResponse();
  expect(reply.output).toMatchObject([
    { summary: [{ text: thinking }] },
    { content: [{ text }] },
    ...paths.map((path) => ({ arguments: JSON.stringify(path) })),
  ]);
  expect(reply.usage?.input_tokens).toBe(server.requests[0].input);
});

test("Anthropic's client reads the Messages stand-in", async () => {
  const server = await serve(ANTHROPIC);
  const client = new Anthropic({ apiKey: "k", baseURL: server.url });
  const reply = await client.messages
    .stream({
      model: "claude-opus-5-5",
      max_tokens: 100,
      messages: [{ role: "user", content: [{ type: "text", text: "hi" }] }],
    })
    .finalMessage();
  expect(reply.content).toMatchObject([
    { thinking, signature: expect.stringMatching(/.+/) },
    { text },
    ...paths.map((input) => ({ input })),
  ]);
  expect(reply).toMatchObject({ stop_reason: "tool_use", usage: { input_tokens: server.requests[0].input } });
});

test("Google's client reads the Gemini stand-in", async () => {
  const server = await serve(GEMINI);
  const client = new GoogleGenAI({ apiKey: "k", httpOptions: { baseUrl: new URL(server.url).origin } });
  const chunks = [];
  for await (const chunk of await client.models.generateContentStream({ model: "gemini-3.8-flash", contents: "hi" }))
    chunks.push(chunk);
  const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
  expect(parts.map((part) => part.text ?? "").join("")).toBe(thinking + text);
  expect(chunks.flatMap((chunk) => chunk.functionCalls ?? []).map((call) => call.args)).toEqual(paths);
  expect(chunks.at(-1).usageMetadata.promptTokenCount).toBe(server.requests[0].input);
});

test("Ollama's client reads the native chat stand-in", async () => {
  const server = await serve(OLLAMA);
  const client = new Ollama({ host: server.url, headers: { authorization: "Bearer k" } });
  const request = {
    model: "m",
    messages,
    stream: true as const,
    truncate: false,
    shift: false,
    options: { num_ctx: 8192 },
  };
  const lines = [];
  for await (const line of await client.chat(request)) lines.push(line);
  expect(lines.map(({ message }) => message.thinking ?? message.content).join("")).toBe(thinking + text);
  expect(lines.flatMap(({ message }) => message.tool_calls ?? []).map((call) => call.function.arguments)).toEqual(
    paths,
  );
  expect(lines.at(-1).prompt_eval_count).toBe(server.requests[0].input);
});
