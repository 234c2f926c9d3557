import { expect, test } from "vitest";
import { chatTemplate } from "../../../src/providers/embedded/chat-template.ts";

/** Stands in for the runtime's wrappers, and gives back the history that it would write. */
class Wrapper {
  wrapperName = "Qwen";

  addAvailableFunctionsSystemMessageToHistory(history, functions) {
    const at = history.filter(({ type }) => type === "system").length;
    return history.toSpliced(at, 0, { type: "system", text: Object.keys(functions).join() });
  }

  generateContextState({ chatHistory, availableFunctions }) {
    return this.addAvailableFunctionsSystemMessageToHistory(chatHistory, availableFunctions);
  }
}

const SYSTEM = { type: "system", text: "Be brief." };
const THINKING_WITHOUT_CALLS = "<|im_start|>system <tool_call> <think>";
const call = (name: string, startsNewChunk: boolean) => ({ type: "functionCall", name, startsNewChunk });

function formOf(wrapperName: string, chat_template: string, thinks = false) {
  const library = {
    resolveChatWrapper: () => Object.assign(new Wrapper(), { wrapperName }),
    QwenChatWrapper: Wrapper,
  };
  const model = { fileInfo: { metadata: { tokenizer: { chat_template } } } };
  const { wrapper, isFallback } = chatTemplate(library, model, () => ({ functions: { read: {} }, thinks }));
  const write = (...response) => wrapper.generateContextState({ chatHistory: [SYSTEM, { type: "model", response }] });
  const reply = (...response) => write(...response)[2].response.map((part) => part.name ?? part.segmentType ?? part);
  return { name: wrapper.wrapperName, isFallback, system: write().flatMap(({ text }) => text ?? []), reply };
}

test.each([
  ["ChatML", "<|im_start|>"],
  ["JinjaTemplate", THINKING_WITHOUT_CALLS],
])("a %s model that cannot show its calls borrows Qwen's form, with its tools first", (name, template) => {
  expect(formOf(name, template)).toMatchObject({ name: "Qwen", isFallback: true, system: ["read", "Be brief."] });
});

test.each([
  ["JinjaTemplate", `${THINKING_WITHOUT_CALLS} message.tool_calls`],
  ["Mistral", "[INST]"],
])("a %s model with a form of its own keeps it", (name, template) => {
  const form = formOf(name, template);
  expect(form).toMatchObject({ name, isFallback: false, system: ["Be brief.", "read"] });
  expect(form.reply("Hello")).toEqual(["Hello"]);
});

test("every reply starts with an empty thought, so that each prompt extends the last", () => {
  const { reply } = formOf("JinjaTemplate", THINKING_WITHOUT_CALLS);
  const replies = [["Look.", call("a", true), call("b", false)], [call("c", true)], ["Done."]];
  const whole = ["thought", "Look.", "a", "b", "thought", "c", "thought", "Done."];
  expect([0, 1, 2, 3].map((count) => reply(...replies.slice(0, count).flat()))).toEqual(
    [1, 5, 7, 8].map((length) => whole.slice(0, length)),
  );
});

test("no thought is written for a model that is asked to think, or that cannot", () => {
  expect(formOf("JinjaTemplate", THINKING_WITHOUT_CALLS, true).reply("Hello")).toEqual(["Hello"]);
  expect(formOf("ChatML", "<|im_start|>").reply("Hello")).toEqual(["Hello"]);
});
