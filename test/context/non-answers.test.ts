import { expect, test } from "vitest";
import { calls, startAgent } from "../support/agent.ts";

const CALLS_AS_TEXT = [
  "<tool_call>\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>",
  'I will look.\n<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>',
  '<function_calls>\n<invoke name="bash">\n<parameter name="command">ls</parameter>',
  '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>bash\n{"command": "ls"}',
  "<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{}",
  '<|channel|>commentary to=functions.bash <|message|>{"command": "ls"}',
  '<|python_tag|>{"name": "bash", "parameters": {"command": "ls"}}',
  '```json\n{"name": "bash", "arguments": {"command": "ls"}}\n```',
  '{"tool_calls": [{"type": "function", "function": {"name": "bash", "arguments": "{}"}}]}',
  '{"tool": "bash", "args": {"command": "ls"}}',
  '[read(path="a"), read(path="b")]',
  'I will look.\n```tool_code\nprint(default_api.read(path="a"))\n```',
  '<|tool_call_start|>[read(path="a")]<|tool_call_end|>',
  "<start_function_call>call:read{path:<escape>a<escape>}<end_function_call>",
];

test.each(["", " \n", { thinking: "Hm." }, ...CALLS_AS_TEXT])("the model is sent back after %j", async (reply) => {
  const agent = await startAgent();
  agent.script(calls("note", { text: "go" }), reply);
  expect(await agent.session.send("work")).toMatchObject({ text: "Done.", stop: { reason: "answered" } });
  expect(agent.lastText()).toMatch(/Your reply was empty|arrived as plain text/);
});

test.each([
  ["", /empty reply, 3 times/],
  [CALLS_AS_TEXT[0], /tool call as text, 3 times.*--jinja/],
])("a model that keeps replying %j fails with the cause", async (reply, cause) => {
  const agent = await startAgent();
  agent.script(reply, reply, reply);
  expect((await agent.session.send("work")).stop).toEqual({ reason: "error", message: expect.stringMatching(cause) });
  agent.script(reply);
  expect((await agent.session.send("again")).text).toBe("Done.");
});

test.each([
  "Qwen writes `<tool_call><function=bash>` and the server parses it.",
  `It looks like this:\n\n\`\`\`xml\n${CALLS_AS_TEXT[0]}\n\`\`\``,
  "The <tool_call> tag is what the parser should read first.",
  '{"name": "Ada", "arguments": 2}',
  '```python\nread(path="a")\n```',
  "read(fd, buffer, size)",
])("%j is an answer", async (text) => {
  const agent = await startAgent();
  agent.script(text);
  expect(await agent.session.send("explain")).toMatchObject({ text, stop: { reason: "answered" } });
});
