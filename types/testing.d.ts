// Written by `npm run types`. This is the public surface: it may grow, and may not break.

/** `requests` holds every request so far, summaries too. */
export type ScriptedProvider = Provider & {
    requests: Request[];
};

export type ScriptedStep = ScriptedReply | ((request: Request, signal: AbortSignal) => ScriptedReply | Promise<ScriptedReply>);

/** Sessions that touch no disk, and last as long as the store. */
export declare function memoryStore(): Store;

/** A model that plays `steps` in order, or asks one function for every reply. It reports estimated usage. */
export declare function scriptedProvider(steps: readonly ScriptedStep[] | Extract<ScriptedStep, CallableFunction>, options?: ScriptOptions): ScriptedProvider;

type AssistantMessage = {
    role: "assistant";
    content: (TextBlock | ThinkingBlock | ToolCall)[];
    api: string;
    provider: string;
    model: string;
    usage: Usage;
    stopReason: "stop" | "length" | "toolUse" | "error" | "aborted";
    errorMessage?: string;
    responseId?: string;
    firstTokenMs?: number;
    elapsedMs?: number;
    /** The cache lifetime that the request asked for, if it was not the usual one. */
    cacheSeconds?: number;
    /** When the request was sent, in Unix milliseconds. */
    timestamp: number;
};

type CallOptions = {
    signal: AbortSignal;
    onProgress(progress: Progress): void;
    /** Called when a tool call starts to arrive. For a reply with no text, this gives the time to the first token. */
    onCall?(): void;
};

type Content = (TextBlock | ImageBlock)[];

type Dollars = number;

type Failure = 
/** `window` and `inputTokens` are the provider's own figures, when it gives them. */
{
    kind: "overflow";
    message: string;
    window?: number;
    inputTokens?: number;
}
/** An image was refused, or the request is over a limit in bytes. */
 | {
    kind: "images";
    message: string;
}
/** `unavailable` is a temporary failure that outlasted the retries. `refused`: the provider's policy forbids it. */
 | {
    kind: "unavailable" | "no-credit" | "bad-key" | "invalid";
    message: string;
    refused?: true;
};

/** A file that a tool saw or changed. `path` is absolute. */
type FileTouch = {
    path: string;
    action: "read" | "changed" | "deleted";
    /** A hash of the content as the tool left it, by which a later change by someone else is detected. */
    hash?: string;
    /** The file also holds changes that the model has not seen, so `hash` does not describe what it has read. */
    unseen?: true;
    /** The blob that holds the content before a change, or null if there was no file. */
    before?: string | null;
};

/** `data` is base64. */
type ImageBlock = {
    type: "image";
    data: string;
    mimeType: string;
};

type JsonSchema = Record<string, unknown>;

type Message = UserMessage | AssistantMessage | ToolResultMessage;

/** What the engine needs to know of a model. Addresses, keys and wire quirks stay inside its `Provider`. */
type Model = {
    provider: string;
    id: string;
    contextWindow: number;
    maxOutputTokens: number;
    /** All zero when unknown or free. */
    prices: Prices;
    /** It is paid for by a plan, whose limits are shown at this address. Its dollars are what the API would charge. */
    planUsageUrl?: string;
    /** How long an unused prompt cache lasts. Absent when it has no known end. */
    cacheSeconds?: number;
    /** The longer lifetime that a request can ask for, which makes its cache writes cost twice the input price. */
    longCacheSeconds?: number;
    /** Whether it takes `warm` requests. A thinking budget must be under the output limit, which rules those out. */
    refreshable?: "always" | "without-thinking";
    /** It may think though no level is chosen, and that counts against the output limit. */
    thinks?: boolean;
    /** The provider accepts its earlier reasoning only if everything before that reasoning is unchanged. */
    bindsReasoning?: boolean;
    /** It was trained on `apply_patch`, which is then offered in place of `edit`. */
    prefersPatch?: boolean;
    /** When false, each image is sent as a short note. */
    images?: boolean;
};

/** Something left out of a request because the provider cannot take it. `name` is the tool's, or a description. */
type Omission = {
    kind: "tool" | "images" | "other";
    name: string;
    reason: string;
};

/** Dollars per million tokens. */
type Prices = {
    input: number;
    output: number;
    cacheRead: number;
    cacheWrite: number;
    /** From the smallest up. A prompt over a tier's size has the whole request priced at that tier. */
    tiers?: (Omit<Prices, "tiers"> & {
        inputTokensAbove: number;
    })[];
};

type Progress = {
    type: "text";
    text: string;
} | {
    type: "thinking";
    text: string;
}
/** The request is sent again, so whatever was streamed so far must be discarded. */
 | {
    type: "retry";
    attempt: number;
    delayMs: number;
    reason: string;
}
/** The server has been silent for this long. */
 | {
    type: "waiting";
    seconds: number;
}
/** A model is being fetched or converted. `done` reaches `total`, in bytes, in at most a hundred steps. */
 | {
    type: "download";
    label: string;
    done: number;
    total: number;
}
/** The embedded model has read `done` of the prompt's `total` new tokens. It is sent only if that takes a while. */
 | {
    type: "reading";
    done: number;
    total: number;
} | {
    type: "notice";
    level: "info" | "warning";
    text: string;
};

/** A model that can be called. `complete` retries temporary failures itself, and never throws. */
type Provider = {
    model: Model;
    complete(request: Request, options: CallOptions): Promise<Reply>;
    close?(): Promise<void>;
};

/**
 * A cancelled request gives a message with the text so far, no calls, and the stop reason `aborted`. `discarded` is
 * the usage of attempts that failed, and `omitted` what the provider had to leave out of the request.
 */
type Reply = ({
    message: AssistantMessage;
} | {
    failure: Failure;
}) & {
    discarded?: Usage;
    omitted?: Omission[];
};

type Request = {
    system: string;
    tools: readonly ToolSchema[];
    /**
     * Each call is followed by its result, and no message is empty. User messages may follow one another or a result.
     * A message that has not changed is the same object in every request, so its encoding can be remembered.
     */
    messages: readonly Message[];
    maxOutputTokens: number;
    /** Absent when the user chose none, which leaves the provider's default. */
    thinking?: ThinkingLevel;
    /**
     * A `summary` writes nothing to the cache. `warm` repeats the last request only to renew its cache, and is sent only
     * to a `refreshable` model. Both are retried only briefly, since the work can go on without them.
     */
    purpose: "turn" | "summary" | "warm";
    /** The model's `longCacheSeconds`, when the cache should last that long. */
    cacheSeconds?: number;
    /** Stable for a session, for providers that route by it. */
    cacheKey: string;
    /** How many leading messages date from before the prefix last changed, which makes their reasoning stale. */
    staleMessages: number;
    /** The final answer should fit this, natively where the provider can. The prompt already states it. */
    outputSchema?: JsonSchema;
    /** The answer starts with this text, which the reply includes. It becomes an instruction where it is not allowed. */
    prefill?: string;
};

type ScriptOptions = {
    /** What to change of a free model with a window of 200,000 tokens. */
    model?: Partial<Model>;
    /** The reply to every request for a summary. */
    summary?: ScriptedStep;
};

/** An answer, a reply with calls, or a failure. */
type ScriptedReply = string | {
    text?: string;
    thinking?: string;
    calls?: {
        name: string;
        arguments: Record<string, unknown>;
    }[];
    cutOff?: boolean;
} | {
    failure: Failure;
};

/** Where sessions are kept. It is a handle: only `fileStore` and `memoryStore` make one. */
type Store = {
    readonly kind: "files" | "memory";
};

declare const THINKING_LEVELS: readonly ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

type TextBlock = {
    type: "text";
    text: string;
    textSignature?: string;
};

/** `thinkingSignature` holds whatever the provider needs back, untouched. */
type ThinkingBlock = {
    type: "thinking";
    thinking: string;
    thinkingSignature?: string;
    redacted?: boolean;
};

type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** `input` counts only what was neither read from the cache nor written to it. `output` includes reasoning. */
type TokenCounts = {
    input: number;
    output: number;
    cacheRead: number;
    cacheWrite: number;
    /** The part of `cacheWrite` that was written for an hour, which costs more. */
    cacheWrite1h?: number;
};

type ToolCall = {
    type: "toolCall";
    id: string;
    name: string;
    arguments: Record<string, unknown>;
    thoughtSignature?: string;
    /** Why the call cannot run: it was cut off, or its arguments were not JSON. `arguments` is then empty. */
    fault?: string;
};

/** What a tool reports beside its text: for display and the ledger, never sent to the model. */
type ToolDetails = {
    /** The call as it was shown while it ran: `read src/app.ts`. */
    title?: string;
    files?: FileTouch[];
    /** A unified diff of every change made. */
    diff?: string;
    /** The exit status of a shell command; null if it was killed. */
    exitCode?: number | null;
    /** The blob that holds the whole output, when the model was given only a part. */
    fullOutput?: string;
    /** The model's checklist after this call, as Markdown. */
    notes?: string;
    /** The ids of the sessions of subagents that this call ran. */
    children?: string[];
    /** The call was stopped before it ran. */
    rejected?: "unknown-tool" | "bad-arguments" | "refused" | "held" | "interrupted";
    elapsedMs?: number;
};

type ToolResultMessage = {
    role: "toolResult";
    toolCallId: string;
    toolName: string;
    content: Content;
    isError: boolean;
    details?: ToolDetails;
    /** What the tool itself spent on models. */
    usage?: Usage;
    timestamp: number;
};

type ToolSchema = {
    name: string;
    description: string;
    parameters: JsonSchema;
};

type Usage = TokenCounts & {
    totalTokens: number;
    cost: {
        input: Dollars;
        output: Dollars;
        cacheRead: Dollars;
        cacheWrite: Dollars;
        total: Dollars;
    };
};

type UserMessage = {
    role: "user";
    content: Content;
    timestamp: number;
};

export {};
