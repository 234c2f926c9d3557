import type * as acp from "@agentclientprotocol/sdk";
import { listCommands } from "../../app/commands/catalogue.ts";
import type { Outcome } from "../../app/commands/command.ts";
import { submit } from "../../app/commands/submit.ts";
import { type InputBlock, wordsIn } from "../../app/prompt/input.ts";
import { editorFiles } from "../../app/session/editor-files.ts";
import { createHost, type SessionOptions } from "../../app/session/host.ts";
import { warnOfUntrusted } from "../../app/session/resources.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { HostOptions } from "../../app/settings/options.ts";
import { createQueue } from "../../host/async.ts";
import type { Stop } from "../../log/facts.ts";
import { UsageError } from "../../parse/parse.ts";
import { MissingCredentials } from "../../providers/endpoint.ts";
import { stopText } from "../../report/stop-text.ts";
import { messageOf } from "../../text/strings.ts";
import { outcomeText } from "../outcome-text.ts";
import { type Client, type Editor, editorOf } from "./editor.ts";
import { inputBlock } from "./input.ts";
import { codeBlock } from "./markdown.ts";
import { modesOf, optionsOf, setOption, usableModels } from "./options.ts";
import { relay, replay } from "./relay.ts";
import { chunk, planUpdate, usageUpdate } from "./updates.ts";

/** An editor closes its own threads, and has its own clipboard. */
const TERMINAL_COMMANDS = ["quit", "exit", "copy"];

/** Any other stop is a failure, which the protocol gives as an error. */
const STOP_REASONS: Partial<Record<Stop["reason"], acp.StopReason>> = {
  answered: "end_turn",
  cancelled: "cancelled",
  "output-limit": "max_tokens",
  "step-limit": "max_turn_requests",
  "cost-limit": "max_turn_requests",
  repeating: "max_turn_requests",
};

/** One of the editor's sessions. It keeps its id even when a command such as `/new` switches weft's session. */
export class Conversation {
  readonly id: string;
  readonly #editor: Editor;
  #session: LiveSession;
  #models: acp.SessionConfigSelectOption[] = [];
  readonly #enqueue = createQueue();
  #cancelling = new AbortController();
  #signal = this.#cancelling.signal;
  /** What the editor was last told, by the kind of update. */
  readonly #lastSent = new Map<string, string>();

  static async open(
    client: Client,
    options: HostOptions & { workspace: string },
    which: SessionOptions & { resume?: string },
  ): Promise<Conversation> {
    const editor = editorOf(client, options.workspace, () => ({ id: opened.id, signal: opened.#signal }));
    const agent = createHost({
      ...options,
      files: editorFiles(editor.buffers),
      approve: editor.approve,
      ask: editor.ask,
      answersQuestions: editor.hasForms,
      attended: true,
    });
    const session = await agent.session(which);
    const opened: Conversation = new Conversation(which.resume ?? session.id, session, editor);
    warnOfUntrusted(session.runtime, "/trust takes them up.");
    opened.#models = await usableModels(session).catch((error) => {
      session.runtime.events.warn(`The models cannot be listed: ${messageOf(error)}`);
      return [];
    });
    return opened;
  }

  private constructor(id: string, session: LiveSession, editor: Editor) {
    this.id = id;
    this.#session = session;
    this.#editor = editor;
  }

  /** The response that opens it. The commands are sent afterwards, since the editor does not yet know a new id. */
  async sessionResponse(): Promise<acp.LoadSessionResponse> {
    const [mode, config, commands] = await this.#state();
    for (const update of [mode, config]) this.#hasChanged(update);
    this.#lastSent.delete(commands.sessionUpdate);
    setImmediate(() => this.#hasChanged(commands) && this.#editor.send(commands));
    return { modes: modesOf(this.#session.runtime), configOptions: optionsOf(this.#session.runtime, this.#models) };
  }

  load(): Promise<acp.LoadSessionResponse> {
    replay(this.#session.runtime, this.#editor, this.#session.busy);
    return this.sessionResponse();
  }

  async configure(id: string, value: string): Promise<acp.SetSessionConfigOptionResponse> {
    await setOption(this.#session, id, value);
    await this.#sendChanges();
    return { configOptions: optionsOf(this.#session.runtime, this.#models) };
  }

  /** Prompts run one after another, and a cancel ends those that wait too. */
  prompt(blocks: readonly acp.ContentBlock[], withdrawn: AbortSignal): Promise<acp.PromptResponse> {
    const input = blocks.map(inputBlock);
    const signal = AbortSignal.any([this.#cancelling.signal, withdrawn]);
    return this.#enqueue(async (): Promise<acp.PromptResponse> => {
      this.#signal = signal;
      try {
        const stopReason = signal.aborted ? "cancelled" : await this.#perform(input, signal);
        return { stopReason: signal.aborted ? "cancelled" : stopReason };
      } catch (error) {
        if (signal.aborted) return { stopReason: "cancelled" };
        throw error;
      } finally {
        await this.#sendChanges();
      }
    });
  }

  cancel(): void {
    this.#cancelling.abort();
    this.#cancelling = new AbortController();
    void this.#session.abort();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#enqueue(() => this.#session.close());
  }

  async #perform(input: InputBlock[], signal: AbortSignal): Promise<acp.StopReason> {
    const [first, ...rest] = input;
    const send = first?.type === "text" ? await this.#submit(first.text, rest) : await this.#submit("", input);
    if (!send || signal.aborted) return "end_turn";
    // The user may have signed in since the session was opened.
    if (!this.#session.runtime.profile().model.provider) await this.#session.useModel({});
    let stop: Stop;
    try {
      ({ stop } = await this.#relayed((session) => session.send(send.input, { ...send, signal })));
    } catch (error) {
      // A template that cannot be filled in is answered like any other command that went wrong.
      if (!send.expand || !(error instanceof UsageError)) throw error;
      this.#editor.send(chunk("agent_message_chunk", `${codeBlock(error.message)}\n\n`));
      return "end_turn";
    }
    const failure = stop.reason === "provider-error" ? stop.failure : undefined;
    if (failure?.kind === "bad-key") throw new MissingCredentials(failure.message);
    const reason = failure && "refused" in failure ? "refusal" : STOP_REASONS[stop.reason];
    const problem = stopText(stop);
    if (!reason) throw new Error(problem);
    if (problem && reason !== "cancelled") this.#editor.notify("warning", problem);
    return reason;
  }

  /** Notices from between prompts wait for the next, since not every editor shows what comes outside a turn. */
  async #relayed<T>(work: (session: LiveSession) => Promise<T>): Promise<T> {
    const { runtime } = this.#session;
    const stop = relay(runtime, this.#editor);
    // An accepted plan changes the mode in the middle of a turn.
    const unsubscribe = runtime.events.subscribe(({ type }) => type === "request" && this.#send(this.#settings()));
    try {
      return await work(this.#session);
    } finally {
      stop();
      unsubscribe();
    }
  }

  async #submit(line: string, attached: InputBlock[]): Promise<Outcome["send"]> {
    const editor = this.#editor;
    const resourcesIn = `${line}\n${wordsIn(attached)}`;
    let outcome: Outcome;
    try {
      outcome = await this.#relayed((session) => submit(session, line, { commands: true, resourcesIn, attached }));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      outcome = { text: error.message };
    }
    if (outcome.send) return outcome.send;
    this.#session = outcome.session ?? this.#session;
    const text = [outcomeText(outcome), threadNote(outcome)].filter(Boolean).join("\n\n");
    if (text) editor.send(chunk("agent_message_chunk", `${codeBlock(text)}\n\n`));
    if (outcome.session || outcome.moved) editor.send(planUpdate(this.#session.view.tally.notes));
    editor.send(usageUpdate(this.#session.runtime));
    return undefined;
  }

  async #state(): Promise<[acp.SessionUpdate, acp.SessionUpdate, acp.SessionUpdate]> {
    const session = this.#session;
    const availableCommands = (await listCommands(session.runtime))
      .filter(({ name }) => !TERMINAL_COMMANDS.includes(name))
      .map(({ name, description, hint }) => ({ name, description, input: hint ? { hint } : undefined }));
    return [...this.#settings(), { sessionUpdate: "available_commands_update", availableCommands }];
  }

  #settings(): [acp.SessionUpdate, acp.SessionUpdate] {
    const { runtime } = this.#session;
    return [
      { sessionUpdate: "current_mode_update", currentModeId: modesOf(runtime).currentModeId },
      { sessionUpdate: "config_option_update", configOptions: optionsOf(runtime, this.#models) },
    ];
  }

  async #sendChanges(): Promise<void> {
    const { name: title } = this.#session.view.tally;
    const updates: acp.SessionUpdate[] = await this.#state();
    if (title) updates.push({ sessionUpdate: "session_info_update", title });
    this.#send(updates);
  }

  #send(updates: readonly acp.SessionUpdate[]): void {
    for (const update of updates) if (this.#hasChanged(update)) this.#editor.send(update);
  }

  #hasChanged(update: acp.SessionUpdate): boolean {
    const [known, now] = [this.#lastSent.get(update.sessionUpdate), JSON.stringify(update)];
    this.#lastSent.set(update.sessionUpdate, now);
    return known !== now;
  }
}

/** An editor's transcript cannot be redrawn, so after a move or a switch it gets a note that it is out of date. */
function threadNote({ session, moved, quit }: Outcome): string | undefined {
  if (session) return `This thread now goes on in the session ${session.id}. To come back to it later, open that one.`;
  if (moved) return "The model's context has moved to another point. Not all of the messages above are in it.";
  return quit && "Close the thread in the editor to leave.";
}
