import type { Decision, Rebuild, RebuildTrigger, Stop } from "../log/facts.ts";
import type { AssistantMessage, Content, ToolCall, ToolResultMessage } from "../model/messages.ts";
import type { Progress } from "../model/provider.ts";
import type { Intent } from "./tool.ts";

/** All that a front end learns of a turn. Each is plain JSON. `id` is an entry's id. */
export type Event =
  /** One of the user's messages entered the context. */
  | { type: "prompt"; id: string; content: Content }
  | { type: "request"; tokens: number }
  | Progress
  | { type: "reply"; id: string; message: AssistantMessage }
  /** Every call gets a start and an end, even one that is refused. The start comes before any question about it. */
  | { type: "tool-start"; call: ToolCall; kind: Intent["kind"]; title: string; paths: string[] }
  | { type: "tool-output"; callId: string; text: string }
  | { type: "tool-end"; id: string; result: ToolResultMessage }
  | { type: "decision"; decision: Decision }
  | { type: "rebuild-start"; trigger: RebuildTrigger }
  | { type: "rebuild"; rebuild: Rebuild }
  | { type: "cache-miss"; tokens: number; cost: number; cause: string }
  | { type: "stop"; stop: Stop };
