import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as acp from "@agentclientprotocol/sdk";
import type { Buffers } from "../../app/session/editor-files.ts";
import { unlessAborted } from "../../host/async.ts";
import { pathFrom, realPath } from "../../host/paths.ts";
import type { AskUser, Inquiry, InquiryAnswer } from "../../loop/ask.ts";
import type { Answer, Question } from "../../loop/guard.ts";
import { printable } from "../../text/printable.ts";
import { messageOf } from "../../text/strings.ts";
import { answerIn, formOf } from "./inquiry.ts";
import { codeBlock, literal, textPart } from "./markdown.ts";

export type Client = { peer: acp.AgentContext; capabilities: acp.ClientCapabilities };

/** The editor, as one session speaks to it. */
export type Editor = {
  /** Updates arrive in order, and ahead of any response that is given later. */
  send(update: acp.SessionUpdate): void;
  /** Shows a notice from weft, set apart from the model's text. */
  notify(level: "info" | "warning", text: string): void;
  /** The editor's name for a file: it knows the workspace by the path that it gave, which may lead through a link. */
  pathOf(path: string): string;
  approve(question: Question, signal: AbortSignal): Promise<Answer>;
  ask: AskUser;
  /** Without forms, it can answer only a question of consent. */
  hasForms: boolean;
  buffers: Buffers;
  /** Calls that were loaded with no result. The next prompt closes them, and must not announce them again. */
  interrupted: Set<string>;
};

const NOT_FOUND = acp.RequestError.resourceNotFound().code;

/** `session` is asked each time: the id is known only once the session is open, and each prompt has its own signal. */
export function editorOf(
  { peer, capabilities }: Client,
  cwd: string,
  session: () => { id: string; signal: AbortSignal },
): Editor {
  const hasForms = Boolean(capabilities.elicitation?.form);

  function inside(path: string): string | undefined {
    return pathFrom(realPath(cwd), path) ?? pathFrom(cwd, path);
  }

  function pathOf(path: string): string {
    const rest = inside(path);
    return rest === undefined ? path : join(cwd, rest);
  }

  function send(update: acp.SessionUpdate): void {
    // It fails only when the editor has gone, and that ends the session by itself.
    peer.notify("session/update", { sessionId: session().id, update }).catch(() => {});
  }

  function notify(level: "info" | "warning", text: string): void {
    if (capabilities.session?.notices) send({ sessionUpdate: "notice", severity: level, title: printable(text) });
    else {
      const sessionUpdate = level === "warning" ? "agent_message_chunk" : "agent_thought_chunk";
      send({ sessionUpdate, content: { type: "text", text: `\n\n> ${literal(text).replaceAll("\n", "\n> ")}\n\n` } });
    }
  }

  /** The id of the option that the user picks. */
  async function permission(
    toolCall: acp.ToolCallUpdate,
    options: acp.PermissionOption[],
    signal: AbortSignal,
  ): Promise<string> {
    const request: acp.RequestPermissionRequest = { sessionId: session().id, toolCall, options };
    const { outcome } = await peer.request("session/request_permission", request, { cancellationSignal: signal });
    return outcome.outcome === "selected" ? outcome.optionId : "no";
  }

  async function approve(question: Question, signal: AbortSignal): Promise<Answer> {
    const { kind, callId = "", title, reason, command, changes = [], always } = question;
    const content: acp.ToolCallContent[] = [
      textPart(literal(reason)),
      ...(command ? [textPart(codeBlock(command))] : []),
      ...changes.map(({ path, before, after }): acp.ToolCallContent => {
        return { type: "diff", path: pathOf(path), oldText: before, newText: after ?? "" };
      }),
    ];
    // The command that wants a host may have ended long ago, so the question is shown as a call of its own.
    const toolCall: acp.ToolCallUpdate =
      kind === "host"
        ? { toolCallId: `${callId} ${title}`, title: `Connect to ${title}`, kind: "fetch", content }
        : { toolCallId: callId, title, content };
    const options: acp.PermissionOption[] = [
      { optionId: "once", kind: "allow_once", name: "Allow" },
      { optionId: "always", kind: "allow_always", name: `Always allow ${always.join(", ")}` },
      { optionId: "no", kind: "reject_once", name: "Refuse" },
    ];
    const offered = options.filter(({ optionId }) => optionId !== "always" || always.length > 0);
    const chosen = await permission(toolCall, offered, signal);
    const allowed = chosen === "once" || chosen === "always";
    if (kind === "host")
      send({ sessionUpdate: "tool_call_update", ...toolCall, status: allowed ? "completed" : "failed" });
    return { allow: allowed ? chosen : "no" };
  }

  /** It is shown as a call of its own, as the protocol has it for leaving a planning mode. */
  async function askConsent({ title, choices = [], consent }: Inquiry, signal: AbortSignal): Promise<InquiryAnswer> {
    if (!consent) return "unanswered";
    const toolCall = { toolCallId: randomUUID(), title, kind: "switch_mode" } as const;
    const options: acp.PermissionOption[] = [
      { optionId: "once", kind: "allow_once", name: choices[consent.yes]?.label ?? "Yes" },
      { optionId: "no", kind: "reject_once", name: choices[consent.no]?.label ?? "No" },
    ];
    send({ sessionUpdate: "tool_call", status: "pending", ...toolCall });
    const agreed = (await permission(toolCall, options, signal)) === "once";
    send({
      sessionUpdate: "tool_call_update",
      toolCallId: toolCall.toolCallId,
      status: agreed ? "completed" : "failed",
    });
    return { chosen: [agreed ? consent.yes : consent.no], text: "" };
  }

  async function inquire(inquiry: Inquiry, signal: AbortSignal): Promise<InquiryAnswer> {
    if (!hasForms) return askConsent(inquiry, signal);
    const request = { mode: "form", sessionId: session().id, ...formOf(inquiry) };
    return answerIn(await peer.request("elicitation/create", request, { cancellationSignal: signal }), inquiry);
  }

  async function read(path: string): Promise<string | undefined> {
    const { id: sessionId, signal } = session();
    try {
      const asking = (): Promise<acp.ReadTextFileResponse> =>
        peer.request("fs/read_text_file", { sessionId, path: pathOf(path) });
      return (await unlessAborted(signal, asking)).content;
    } catch (error) {
      if (error instanceof acp.RequestError && error.code === NOT_FOUND) return undefined;
      throw new Error(`The editor did not give ${path}: ${causeOf(error)}`);
    }
  }

  async function write(path: string, content: string): Promise<void> {
    const { id: sessionId, signal } = session();
    // It is sent even after a cancel, since it may be rolling back a half-made change.
    const writing = peer.request("fs/write_text_file", { sessionId, path: pathOf(path), content });
    writing.catch(() => {});
    try {
      await unlessAborted(signal, () => writing);
    } catch (error) {
      if (!signal.aborted) throw new Error(`the editor refused it (${causeOf(error)})`);
    }
  }

  const buffers: Buffers = {
    holds: (path) => inside(path) !== undefined,
    read: capabilities.fs?.readTextFile ? read : undefined,
    write: capabilities.fs?.writeTextFile ? write : undefined,
  };
  return { send, notify, pathOf, approve, ask: inquire, hasForms, buffers, interrupted: new Set() };
}

function causeOf(error: unknown): string {
  const data = error instanceof acp.RequestError && error.data ? ` ${JSON.stringify(error.data)}` : "";
  return messageOf(error) + data;
}
