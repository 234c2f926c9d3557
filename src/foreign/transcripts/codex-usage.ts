import type { LogRecord } from "../../log/records.ts";
import { NO_PRICES, NO_USAGE, priceUsage, type Usage, usageSince } from "../../model/usage.ts";
import { asRecord, asString, type Fields } from "../../parse/fields.ts";
import { tokenCount } from "./steps.ts";

/** `responseId` is the same in every file that repeats the request, as a fork repeats its parent's. */
export type PaidRequest = { usage: Usage; responseId: string };

/**
 * Gives the function that is shown each line of a rollout, and says which of them report a new request. Codex repeats
 * a count whenever its rate limits change, and newer versions write each one in two forms.
 */
export function requestCounter(): (type: unknown, payload: LogRecord) => PaidRequest | undefined {
  let thread = "";
  let turn = "";
  let total = NO_USAGE;
  /** The newest request, if a `token_count` reported it. */
  let counted: string | undefined;
  let turnHasRecords = false;

  function fromRecord(payload: Fields): PaidRequest | undefined {
    const usage = codexUsage(payload.usage);
    const isRepeat = signature(usage) === counted;
    counted = undefined;
    turnHasRecords = true;
    const responseId = asString(payload.response_id) || `${thread} ${turn} ${signature(usage)}`;
    return isRepeat || usage.totalTokens === 0 ? undefined : { usage, responseId };
  }

  function fromCount({ total_token_usage: sum, last_token_usage: last }: Fields): PaidRequest | undefined {
    const before = total;
    if (sum) total = codexUsage(sum);
    if (turnHasRecords || (sum && signature(total) === signature(before))) return undefined;
    const usage = last ? codexUsage(last) : usageSince(before, total);
    if (usage.totalTokens <= 0) return undefined;
    counted = signature(usage);
    return { usage, responseId: `${thread} ${turn} ${signature(sum ? total : usage)}` };
  }

  return (type, payload) => {
    if (type === "session_meta") thread = asString(payload.forked_from_id ?? payload.id);
    if (type === "turn_context") turn = asString(payload.turn_id);
    if (type === "task_started") turnHasRecords = false;
    if (type === "token_usage_record") return fromRecord(payload);
    // The first versions to count put the request's own figures in the event itself.
    return type === "token_count" ? fromCount(asRecord(payload.info ?? { last_token_usage: payload })) : undefined;
  };
}

function signature({ input, cacheRead, output }: Usage): string {
  return `${input}+${cacheRead}+${output}`;
}

/** OpenAI's input count includes what was read from the cache or written to it. */
function codexUsage(reported: unknown): Usage {
  const fields = asRecord(reported);
  const cacheRead = tokenCount(fields.cached_input_tokens);
  const cacheWrite = tokenCount(fields.cache_write_input_tokens);
  const input = Math.max(0, tokenCount(fields.input_tokens) - cacheRead - cacheWrite);
  return priceUsage({ input, output: tokenCount(fields.output_tokens), cacheRead, cacheWrite }, NO_PRICES);
}
