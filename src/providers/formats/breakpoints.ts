import type { Request } from "../../model/provider.ts";
import type { Fields } from "../../parse/fields.ts";

/** Where to put cache breakpoints: after the system prompt, and after the messages at these indexes. */
type Breakpoints = { system: boolean; messages: number[] };

/**
 * The end of the previous request is marked as well as the end of this one, because a breakpoint finds a cached prefix
 * only up to 20 blocks back. So is the first message, since a checkpoint there outlasts the folds after it. A summary
 * request marks only what is already cached, so that it pays for no cache write.
 */
export function breakpoints({ messages, purpose }: Request): Breakpoints {
  const replyAt = messages.findLastIndex((message) => message.role === "assistant");
  const earlier = replyAt > 0 ? [replyAt - 1] : [];
  if (purpose === "summary") return { system: replyAt >= 0, messages: earlier };
  return { system: true, messages: [0, ...earlier, messages.length - 1] };
}

/** Anthropic's `cache_control`, which other servers take too. */
export function cacheMarker({ cacheSeconds }: Request): Fields {
  return { type: "ephemeral", ttl: cacheSeconds ? "1h" : undefined };
}
