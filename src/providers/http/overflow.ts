/** What a server's error says about a request that did not fit. `atLeast`: the input count is only a lower bound. */
type Overflow = { window?: number; inputTokens?: number; atLeast: boolean };

const OVERFLOW_MESSAGES = [
  /context[_ ](length|window|size)[_ ]exceeded|exceed_context_size|prompt (is )?too long|input is too long/i,
  /maximum (context|prompt|model) length|exceeds? (the )?(available |model's )?context (window|size|limit|length)/i,
  /input tokens exceed the configured limit|input token count.{0,20} exceeds|exceeded model token limit/i,
  /(greater|longer) than the (model's )?context length|cannot truncate prompt|trying to keep the first/i,
  /no user query found in messages|range of input length|prompt exceeds max length|"code":"?1261\b/i,
];

const WINDOW = [
  /"n_ctx":(\d+)|n_ctx:? \(?(\d+)|context length of only (\d+)|context size \((\d+)/,
  /maximum (?:context|prompt|model) length (?:is|of) (\d+)|configured limit of (\d+)|token limit: (\d+)/,
  /tokens > (\d+) maximum|\d \+ \d+ > (\d+)|tokens allowed \(?(\d+)|input length should be \[\d+, (\d+)/,
];

const INPUT = [
  /"n_prompt_tokens":(\d+)|n_keep:? \(?(\d+)|keep the first (\d+)|request \((\d+) tokens/,
  /(\d+) in (?:the messages|your prompt)|resulted in (\d+)|(?:has|contains)(?: at least)? (\d+) input tokens/,
  /too long: (\d+)|(\d+) \+ \d+ >|input token count \((\d+)/,
];

const OUTPUT_LIMIT = [
  /max_tokens: \d+ > (\d+)|supports at most (\d+) (?:completion|output) tokens/,
  /range of max_tokens (?:is|should be) \[\d+, (\d+)|max_\w*tokens\W* must be (?:less than or equal to|at most) \W?(\d+)/i,
];

function numberIn(patterns: readonly RegExp[], rawError: string): number | undefined {
  const plain = rawError.replace(/(?<=\d),(?=\d{3}\b)/g, "");
  const found = patterns.flatMap((pattern) => pattern.exec(plain)?.slice(1) ?? []).find(Boolean);
  return found ? Number(found) : undefined;
}

export function overflowIn(rawError: string): Overflow | undefined {
  if (!OVERFLOW_MESSAGES.some((wording) => wording.test(rawError))) return undefined;
  // OpenRouter reports input and output as one total, and then the output alone.
  const [, sum, output] = /requested about (\d+) tokens(?:[^)]*?(\d+) in the output)?/.exec(rawError) ?? [];
  const inputTokens = sum ? Number(sum) - Number(output ?? 0) : numberIn(INPUT, rawError);
  return { window: numberIn(WINDOW, rawError), inputTokens, atLeast: /at least \d/.test(rawError) };
}

/** The model's output limit, if the error says that the request asked for more. */
export function outputLimitIn(rawError: string): number | undefined {
  return numberIn(OUTPUT_LIMIT, rawError);
}

/** The output limit that the account's balance would cover, as OpenRouter names it. */
export function affordableOutputIn(rawError: string): number | undefined {
  return numberIn([/can only afford (\d+)/], rawError);
}
