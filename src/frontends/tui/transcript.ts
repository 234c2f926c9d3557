import type { ShellMessage } from "../../log/entries.ts";
import type { SessionEvent } from "../../loop/events.ts";
import type { AssistantMessage, Content, ToolCall } from "../../model/messages.ts";
import { imagesOf, textContent, textOf } from "../../model/messages.ts";
import { rebuildText, refreshText } from "../../report/rebuild-text.ts";
import { stopText } from "../../report/stop-text.ts";
import { tail } from "../../text/strings.ts";
import { progressLine } from "../print/progress.ts";
import {
  attachedBlock,
  type Block,
  type DrawOptions,
  markdownBlock,
  noticeBlock,
  promptBlock,
  ruleBlock,
  type Tone,
} from "./draw/blocks.ts";
import { type MarkdownPiece, type MarkdownReader, markdownReader } from "./draw/markdown.ts";
import { type Running, runningLines, toolBlock } from "./draw/tool-block.ts";

/** Text that is arriving. `settled` are its finished pieces that no block holds yet. */
type Stream = { thinking: boolean; reader: MarkdownReader; settled: MarkdownPiece[]; begun: boolean };

/** A `hidden` block is left out of the scrollback, and shows when the transcript is viewed in full. */
type Kept = Block & { hidden?: boolean };

/** The key in `running` of the user's `!command`, which has output but no `tool-start`. */
export const USER_SHELL = "!";

const MOST_KEPT_BLOCKS = 20_000;
const LIVE_OUTPUT_CHARACTERS = 50_000;
const LIVE_LINE_CHARACTERS = 5000;

function commandOf({ name, arguments: { command } }: ToolCall): string | undefined {
  return name === "bash" && typeof command === "string" ? command : undefined;
}

function contentBlock(content: Content, typed = textOf(content)): Block {
  return promptBlock(
    typed,
    imagesOf(content).map(({ type }) => type),
    textOf(content),
  );
}

function shellBlock({ command, output, exitCode, cancelled, excludeFromContext }: ShellMessage): Block {
  const title = `${excludeFromContext ? "!!" : "!"} ${command}`;
  const isError = cancelled || Boolean(exitCode);
  const ending = { content: textContent(output), isError, details: { exitCode: exitCode ?? null } };
  return toolBlock({ title, shownLines: 30 }, ending);
}

/** Turns events into blocks, and returns each one for printing exactly once. */
export class Transcript {
  hideThinking = false;
  showCosts = false;
  /** What the turn is doing, for the status line. */
  status = "";
  readonly running = new Map<string, Running>();
  /** The ids of the entries of this branch that have been drawn. */
  readonly drawn = new Set<string>();
  #blocks: Kept[] = [];
  #toPrint: Block[] = [];
  #typed: string | undefined;
  #lastWasBrief = false;
  #stream: Stream | undefined;
  #streamed = { text: "", thinking: "" };
  #latestThought: Kept[] = [];
  /** The refreshes of the cache in this wait. They share one line, which is finished when the wait is. */
  #refreshes = { times: 0, cost: 0 };

  get blocks(): readonly Block[] {
    this.#settle();
    return this.#blocks;
  }

  add(block: Block): void {
    this.#settle();
    for (const line of this.#refreshLine()) this.#keep(line);
    this.#refreshes = { times: 0, cost: 0 };
    if (this.#stream) this.#stream.begun = false;
    this.#keep(block);
  }

  say(tone: Tone, text: string): void {
    this.add(noticeBlock(tone, text));
  }

  /** The blocks that `draw` adds appear in the full-screen viewer, but are not printed. */
  withoutPrinting(draw: () => void): void {
    const waiting = this.#toPrint.length;
    draw();
    this.#toPrint.length = waiting;
  }

  /** Starts the full view again, for another session or branch. What was printed stays printed. */
  startOver(title: string): void {
    this.#endStream();
    this.#blocks = [];
    this.#latestThought = [];
    this.running.clear();
    this.add(ruleBlock(title));
  }

  /** What is printed cannot be taken back, so this acts on what follows. Showing also prints the newest hidden thought. */
  toggleThinking(): void {
    this.#settle();
    this.hideThinking = !this.hideThinking;
    if (this.hideThinking) return;
    for (const block of this.#latestThought.filter(({ hidden }) => hidden)) {
      block.hidden = false;
      this.#toPrint.push(block);
    }
  }

  /** An event from the `past` is read back from the log. */
  onEvent(event: SessionEvent, past = false): void {
    switch (event.type) {
      case "prompt":
        this.add(contentBlock(event.content, this.#typed));
        this.#typed = undefined;
        break;
      case "typed":
        if (past) this.#typed = event.text;
        break;
      case "attachment":
        if (past) this.add(attachedBlock([event.source]));
        break;
      case "shell":
        this.add(shellBlock(event.message));
        break;
      case "summary":
        // The command that makes a summary or a rebuild reports it too, but that report is not in the log.
        if (past) this.say("rebuild", event.text);
        break;
      case "request":
        this.status = "";
        break;
      case "text":
      case "thinking":
        this.status = event.type === "thinking" ? "Thinking" : "";
        this.#write(event.type, event.text);
        break;
      case "reply":
        this.#finishReply(event.message);
        break;
      case "tool-start": {
        const { call, title } = event;
        this.running.set(call.id, { title, command: commandOf(call), since: Date.now(), output: "" });
        break;
      }
      case "tool-output": {
        const running = this.running.get(event.callId) ?? this.running.get(USER_SHELL);
        if (running) running.output = tail(running.output + event.text, LIVE_OUTPUT_CHARACTERS);
        break;
      }
      case "tool-end": {
        const { result } = event;
        const { title = result.toolName, command, previewed } = this.running.get(result.toolCallId) ?? {};
        this.running.delete(result.toolCallId);
        this.add(toolBlock({ title, command, previewed }, result));
        break;
      }
      case "retry": {
        const voided = this.#streamed.text ? " The answer starts over." : "";
        this.#endReply();
        this.say("warning", progressLine(event, false) + voided);
        break;
      }
      case "waiting":
        this.status = "Waiting for the model";
        break;
      case "download": {
        const { label, done, total } = event;
        this.status = done < total ? `${Math.floor((100 * done) / total)}% · ${label}` : "Loading the model";
        break;
      }
      case "reading": {
        const { done, total } = event;
        this.status =
          done < total ? `${Math.floor((100 * done) / total)}% · Reading the prompt` : "Waiting for the model";
        break;
      }
      case "notice":
        this.say(event.level, event.text);
        break;
      case "rebuild-start":
        this.status = "Rebuilding the context";
        break;
      case "rebuild":
        this.status = "";
        if (past || event.rebuild.trigger !== "manual") this.say("rebuild", rebuildText(event.rebuild, this.showCosts));
        break;
      case "refresh":
        this.#refreshes = { times: this.#refreshes.times + 1, cost: this.#refreshes.cost + event.cost };
        break;
      case "cache-miss": {
        const line = progressLine(event, this.showCosts);
        if (line) this.say("warning", line);
        break;
      }
      case "stop": {
        this.#endReply();
        this.status = "";
        const text = stopText(event.stop);
        if (text) this.say(event.stop.reason === "cancelled" ? "info" : "error", text);
        break;
      }
    }
  }

  /** The lines that have been finished since the last call. */
  takeFinished(look: DrawOptions): string[] {
    this.#settle();
    return this.#toPrint.splice(0).flatMap((block) => {
      const lines = block.lines(look);
      const brief = block.joins === "brief" && lines.length === 1;
      const joined = block.joins === "continues" || (brief && this.#lastWasBrief);
      this.#lastWasBrief = brief;
      return joined ? lines : ["", ...lines];
    });
  }

  /** What is not finished: the line that is arriving, and the calls that are running. */
  liveLines(look: DrawOptions): string[] {
    const stream = this.#stream;
    const pieces = stream && !(stream.thinking && this.hideThinking && !look.expanded) ? stream.reader.rest() : [];
    const ends = pieces.map((piece) =>
      "text" in piece ? { ...piece, text: tail(piece.text, LIVE_LINE_CHARACTERS) } : piece,
    );
    const text = markdownBlock(ends, stream?.thinking ?? false).lines(look);
    const calls = [...this.running.values()].flatMap((running) => runningLines(running, look));
    return [
      ...(text.length > 0 && !stream?.begun ? [""] : []),
      ...text,
      ...(calls.length > 0 && !this.#lastWasBrief ? [""] : []),
      ...calls,
      ...this.#refreshLine().flatMap((block) => ["", ...block.lines(look)]),
    ];
  }

  #refreshLine(): Block[] {
    const { times, cost } = this.#refreshes;
    return times > 0 ? [noticeBlock("info", refreshText(times, cost))] : [];
  }

  #keep(block: Kept): void {
    if (this.#blocks.push(block) > MOST_KEPT_BLOCKS) this.#blocks = this.#blocks.slice(MOST_KEPT_BLOCKS / 2);
    if (!block.hidden) this.#toPrint.push(block);
  }

  #write(kind: "text" | "thinking", text: string): void {
    if (!text) return;
    const thinking = kind === "thinking";
    if (this.#stream?.thinking !== thinking) {
      this.#endStream();
      this.#stream = { thinking, reader: markdownReader(), settled: [], begun: false };
      if (thinking) this.#latestThought = [];
    }
    this.#streamed[kind] += text;
    for (const piece of this.#stream.reader.add(text)) this.#stream.settled.push(piece);
  }

  #settle(): void {
    const stream = this.#stream;
    if (!stream || stream.settled.length === 0) return;
    const block: Kept = {
      ...markdownBlock(stream.settled.splice(0), stream.thinking),
      joins: stream.begun ? "continues" : undefined,
      hidden: stream.thinking && this.hideThinking,
    };
    stream.begun = true;
    if (stream.thinking) this.#latestThought.push(block);
    this.#keep(block);
  }

  #endStream(): void {
    this.#stream?.settled.push(...this.#stream.reader.rest());
    this.#settle();
    this.#stream = undefined;
  }

  #endReply(): void {
    this.#endStream();
    this.#streamed = { text: "", thinking: "" };
  }

  /** Shows whatever of a reply was not streamed, which for one from the log is all of it. */
  #finishReply({ content }: AssistantMessage): void {
    const { text, thinking } = this.#streamed;
    for (const block of content) {
      if (block.type === "thinking" && !thinking) this.#write("thinking", `${block.thinking}\n\n`);
      if (block.type === "text" && !text) this.#write("text", `${block.text}\n\n`);
    }
    this.#endReply();
  }
}
