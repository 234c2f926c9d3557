// Written by `npm run types`. This is the public surface: it may grow, and may not break.

/** The context of one conversation. */
export type Context<F extends Format = Format> = {
    /** Takes the whole conversation so far, which it never changes, and gives the messages for the next request. */
    prepare<Message extends {
        role: string;
    }>(messages: readonly Message[], options?: PrepareOptions): Promise<Prepared<Message>>;
    /** Takes the `usage` of the reply to the last request, as the provider gave it, to correct the token counts by. */
    report(usage: object | null | undefined): void;
    /**
     * When to send the last request again, with an output limit of 16 tokens, to keep its cache while you wait for `work`
     * or for the `user`. It is in Unix milliseconds, and undefined once the cache is better let go.
     */
    nextRefresh(waitingFor: "work" | "user"): number | undefined;
    /** Tells it that such a refresh has just been sent. */
    refreshed(): void;
    /** Offer this tool to the model: stubs and checkpoints tell it to use it. */
    readonly recallTool: RecallTools[F];
    /** Answers a call of `recallTool`, given its arguments as an object or as JSON. It never rejects. */
    recall(args: unknown): Promise<string>;
};

export type ContextOptions<F extends Format = Format> = {
    format: F;
    /** The model's context window, in tokens. */
    window: number;
    /** Dollars per million tokens. Without them, a cache read is taken to cost a tenth of input. */
    prices?: Partial<Prices>;
    /** How long an unused prompt cache lasts. Once it has expired a fold is free, so one is made. */
    cacheSeconds?: number;
    /** The longer lifetime that a request can ask for, at twice the input price for each token written. */
    longCacheSeconds?: number;
    compaction?: Omit<CompactionOptions, "enabled">;
    /** Sends `prompt` to any model, and returns its answer. If it fails, a checkpoint is made without a summary. */
    summarise(prompt: string, options: {
        maxTokens: number;
        signal: AbortSignal;
    }): Promise<string | null | undefined>;
};

/** Every token of a request, in the model's own tokens: what `weft context --json` prints. */
export type Explanation = {
    model: string;
    window: number;
    totalTokens: number;
    budget: Budget;
    parts: Part[];
};

export type Prepared<Message> = {
    /** What to send. Until the next rebuild, each list starts with the last. */
    messages: Message[];
    explanation: Explanation;
    /** The rebuilds that this call made. Usually there are none. */
    rebuilds: Rebuild[];
    /** `longCacheSeconds`, when it pays to ask for that lifetime in this request. */
    cacheSeconds?: number;
};

/** The user must change a flag, a setting or a file. The message says which, and how. Exit status 2. */
export declare class UsageError extends Error {
    name: string;
}

export declare function createContext<F extends Format>(options: ContextOptions<F>): Context<F>;

/** How the window is shared out, in the model's own tokens. */
type Budget = {
    window: number;
    tools: number;
    prompt: number;
    history: number;
    /** The three above together: the size of the next request. */
    used: number;
    reservedForReply: number;
    reservedForResults: number;
    free: number;
    /** The size of the largest request that may be sent. */
    limit: number;
    /** The model's tokens for each estimated one. */
    scale: number;
};

type CompactionOptions = {
    /** When false, the context is rebuilt only on demand. */
    enabled?: boolean;
    policy?: Policy;
    /** Kept free for the reply: 16,384, or a fifth of a small window. */
    reserveTokens?: number;
    /** The newest tokens that stay whole. Setting this or `keepRecentTurns` overrides the policy's default. */
    keepRecentTokens?: number;
    /** The user's newest turns that stay whole. */
    keepRecentTurns?: number;
    /** Rebuild whenever the history is larger than this. */
    maxHistoryTokens?: number;
    summaryMaxOutputTokens?: number;
};

type Dollars = number;

/** `openai` is Chat Completions, and `anthropic` is Messages. */
type Format = "openai" | "anthropic";

/** The layers of a request, in the order that they are sent. */
declare const LAYERS: readonly ["tools", "role", "workspace", "project", "instruction-files", "instructions", "checkpoint", "history", "input"];

type Layer = (typeof LAYERS)[number];

declare const POLICIES: readonly ["balanced", "frugal", "full"];

/** One block of a request, or one thing that was left out of it. */
type Part = {
    layer: Layer;
    source: string;
    tokens: number;
    status: PartStatus;
    reason: string;
    /** It is left out as the user would expect. */
    harmless?: true;
    /** The entry that it comes from, for `recall`, `/pin` and `/drop`. */
    id?: string;
};

/** A `deferred` part is not sent now, but when it is needed: a rule, for example, once its path is touched. */
type PartStatus = "included" | "clipped" | "deferred" | "skipped";

type Policy = (typeof POLICIES)[number];

/** What goes into a request beside the messages. It is only counted. */
type PrepareOptions = {
    system?: string | readonly object[];
    tools?: readonly object[];
    signal?: AbortSignal;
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

/** What one rebuild did, as `/compacts` lists it. */
type Rebuild = {
    trigger: RebuildTrigger;
    strategy: "fold" | "checkpoint" | "checkpoint-delta";
    tokensBefore: number;
    tokensAfter: number;
    compactedToolResultCount: number;
    /** How many items the checkpoint replaced. */
    deltaItemCount: number;
    checkpointReused: boolean;
    /** Why there is no new summary from a model, when there is none. */
    fallback?: string;
    /** The cost of the summary, plus that of writing the remaining context to the cache again. */
    cost: Dollars;
    /** The kept replies lose their reasoning, because the provider would accept it only after the old prefix. */
    dropsReasoning: boolean;
};

type RebuildTrigger = "price" | "cache-expired" | "window" | "threshold" | "manual" | "reload";

type RecallSchema = {
    type: "object";
    properties: Record<string, object>;
};

/** The `recall` tool as each format's `tools` takes it. */
type RecallTools = {
    openai: {
        type: "function";
        function: {
            name: "recall";
            description: string;
            parameters: RecallSchema;
        };
    };
    anthropic: {
        name: "recall";
        description: string;
        input_schema: RecallSchema;
    };
};

export {};
