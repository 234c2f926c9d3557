import type { Model } from "../../model/model.ts";
import type { Request } from "../../model/provider.ts";

/** Where a cache that works by markers gets one: after the system prompt, and after the messages at these indexes. */
export type Breakpoints = { system: boolean; messages: number[] };

/**
 * The end of the last request is marked as well as the end of this one, since a marker finds an earlier entry only
 * within 20 blocks. A summary marks only what is cached already, so it reads and writes nothing new.
 */
export function breakpoints(request: Request, model: Model): Breakpoints {
  const { messages } = request;
  const replyAt = messages.findLastIndex((message) => message.role === "assistant");
  const earlier = replyAt > 0 ? [replyAt - 1] : [];
  if (request.purpose === "turn") return { system: true, messages: [...earlier, messages.length - 1] };
  const reply = messages[replyAt];
  const warm = reply !== undefined && Date.now() - reply.timestamp < (model.cacheSeconds ?? 300) * 1000;
  return { system: warm, messages: warm ? earlier : [] };
}
