import type { Model } from "../../model/model.ts";
import type { Request } from "../../model/provider.ts";

/** Where to put cache breakpoints: after the system prompt, and after the messages at these indexes. */
type Breakpoints = { system: boolean; messages: number[] };

/**
 * The end of the previous request is marked as well as the end of this one, because a breakpoint finds a cached prefix
 * only up to 20 blocks back. A summary request marks only what is already cached, so that it pays for no cache write.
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
