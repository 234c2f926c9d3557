// Small transcripts in the shapes that Claude Code and Codex write.

const START = Date.UTC(2026, 2, 1);

export const jsonLines = (lines: object[]) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");

export const toolUse = (id: string, name: string, input: object) => ({ type: "tool_use", id, name, input });

/** Each method adds lines under the last one, unless `more` names another `parentUuid`, and gives the last uuid. */
export function claudeTranscript({ id = "c1a0de00", cwd = "/project", model = "claude-opus-4-5", at = START } = {}) {
  const lines: Record<string, unknown>[] = [{ type: "file-history-snapshot", snapshot: {} }];
  let parentUuid: string | null = null;
  let replies = 0;

  function line(fields: object) {
    const uuid = `${id}-${lines.length}`;
    at += 1000;
    lines.push({ parentUuid, isSidechain: false, cwd, sessionId: id, uuid, timestamp: new Date(at), ...fields });
    parentUuid = uuid;
    return uuid;
  }

  const user = (content: unknown, more = {}) => line({ type: "user", message: { role: "user", content }, ...more });

  /** One line of a reply. */
  function block(messageId: string, content: string | object, usage = {}, more = {}) {
    const blocks = [typeof content === "string" ? { type: "text", text: content } : content];
    const counts = {
      input_tokens: 10,
      cache_read_input_tokens: 100,
      cache_creation_input_tokens: 20,
      output_tokens: 5,
    };
    const message = { id: messageId, role: "assistant", model, content: blocks, usage: { ...counts, ...usage } };
    return line({ type: "assistant", message, ...more });
  }

  const reply = (content: string | object, usage = {}, more = {}) =>
    block(`msg_${id}_${++replies}`, content, usage, more);
  const result = (callId: string, content: unknown, more = {}) =>
    user([{ type: "tool_result", tool_use_id: callId, content }], more);

  return {
    lines,
    line,
    user,
    block,
    reply,
    result,
    call(name: string, input: object, output: unknown, usage = {}) {
      const callId = `toolu_${lines.length}`;
      reply(toolUse(callId, name, input), usage);
      return result(callId, output);
    },
    compact(summary: string, compactMetadata = {}) {
      line({
        type: "system",
        subtype: "compact_boundary",
        parentUuid: null,
        logicalParentUuid: parentUuid,
        compactMetadata,
      });
      return user(summary, { isCompactSummary: true });
    },
    pause(minutes: number) {
      at += minutes * 60_000;
    },
    text: () => jsonLines(lines),
  };
}

export function codexRollout({ id = "0c0dec00", cwd = "/project", model = "gpt-5.4", at = START, meta = {} } = {}) {
  const lines: { timestamp: Date; type: string; payload: Record<string, unknown> }[] = [];
  const total = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 };

  function line(type: string, payload: Record<string, unknown>) {
    at += 1000;
    lines.push({ timestamp: new Date(at), type, payload });
  }
  const item = (payload: Record<string, unknown>) => line("response_item", payload);
  const event = (type: string, fields = {}) => line("event_msg", { type, ...fields });
  const message = (role: string, text: string) =>
    item({ type: "message", role, content: [{ type: role === "assistant" ? "output_text" : "input_text", text }] });

  line("session_meta", { id, cwd, source: "cli", ...meta });
  message("developer", "<permissions instructions>The sandbox is Codex's.</permissions instructions>");
  message("user", `<environment_context>\n<cwd>${cwd}</cwd>\n</environment_context>`);
  return {
    lines,
    line,
    item,
    event,
    message,
    prompt(text: string) {
      event("task_started");
      line("turn_context", { turn_id: `${id}-${lines.length}`, cwd, model });
      message("user", text);
      event("user_message", { message: text });
      event("token_count", { info: null });
    },
    answer(text: string) {
      item({ type: "reasoning", summary: [], encrypted_content: "sealed" });
      event("agent_message", { message: text });
      message("assistant", text);
    },
    call: (call_id: string, name: string, args: object) =>
      item({ type: "function_call", call_id, name, arguments: JSON.stringify(args) }),
    output: (call_id: string, output: unknown) => item({ type: "function_call_output", call_id, output }),
    /** A request's usage, written twice as Codex often does. `input` includes `cached`. */
    count(input = 130, cached = 100, output = 5) {
      total.input_tokens += input;
      total.cached_input_tokens += cached;
      total.output_tokens += output;
      const last = { input_tokens: input, cached_input_tokens: cached, output_tokens: output };
      for (const _ of [1, 2])
        event("token_count", { info: { total_token_usage: { ...total }, last_token_usage: last } });
    },
    text: () => jsonLines(lines),
  };
}

/** A Zstandard frame that stores `text` as it is, in blocks of a kilobyte. */
export function zstdFrame(text: string) {
  const bytes = Buffer.from(text);
  const parts = [Buffer.from("28b52ffd0038", "hex")];
  for (let at = 0; at < bytes.length; at += 1024) {
    const block = bytes.subarray(at, at + 1024);
    const header = Buffer.alloc(3);
    header.writeUIntLE((block.length << 3) | Number(at + 1024 >= bytes.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}
