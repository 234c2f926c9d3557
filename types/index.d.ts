// Written by `npm run types`. This is the public surface: it may grow, and may not break.

export type Agent = {
    /** Opens a session: a new one, unless `which` names another. */
    session(which?: SessionOptions): Promise<Session>;
    /** The workspace's saved sessions, or those of `all` folders, newest first. */
    sessions(which?: {
        all?: boolean;
    }): SessionSummary[];
    /** Closes every session that is open. */
    close(): Promise<void>;
};

/** Each option overrides the setting of the same meaning. */
export type AgentOptions = {
    /** `provider/id`, or a provider of your own. By default the session's last model, else the first that is set up. */
    model?: string | Provider;
    /** An OpenAI-compatible server. */
    baseUrl?: string;
    /** Run the embedded model, downloading it if need be. */
    local?: boolean;
    contextWindow?: number;
    thinking?: ThinkingLevel;
    /** The folder to work in. By default the process's own. */
    workspace?: string;
    /** More folders to work in, beside the workspace. */
    additionalDirectories?: readonly string[];
    /** Replaces weft's role and general rules. */
    systemPrompt?: string;
    appendSystemPrompt?: string;
    /** Task rules for the whole session. */
    instructions?: string;
    workspaceDescription?: string;
    /** False gives a bare prompt: the role and `instructions`, and nothing about the workspace or from its files. */
    prependWorkspaceInstructions?: boolean;
    /** False leaves out instruction files, rules and memory. */
    contextFiles?: boolean;
    skillDirectories?: readonly string[];
    /** Tools beside the built-in ones. */
    tools?: readonly CustomTool[];
    mcpServers?: McpServers;
    /** Files of more MCP servers, in the form of `.mcp.json`. They need no trust. */
    mcpConfig?: string | readonly string[];
    /** `model` names a cheaper model to write the summaries. */
    compaction?: CompactionOptions & {
        model?: string;
    };
    /** When the prompt cache may be kept alive. Unless this is `idle`, nothing is spent between a program's prompts. */
    cacheWarming?: CacheWarming;
    /** Limits on each prompt, in model calls and in dollars. */
    maxSteps?: number;
    maxCost?: number;
    /** Asked about whatever needs a yes. Without it, such a call is refused. */
    approve?: Approve;
    approval?: ApprovalMode;
    /** Permission rules, such as `bash(npm test *)`, beside those of the settings. A deny rule wins over any other. */
    allow?: readonly string[];
    deny?: readonly string[];
    sandbox?: boolean;
    readOnly?: boolean;
    /** Turns plan mode on or off: the model only reads, and answers with a plan. By default the session's last mode. */
    plan?: boolean;
    allowOutsideWorkspace?: boolean;
    /** Load the project's settings, extensions and MCP servers, even if the user has not trusted the folder. */
    trust?: boolean;
    /** Files of settings that win over the user's and the project's. They need no trust. */
    settings?: string | readonly string[];
    /** Where sessions are kept. By default in files under the weft home. */
    store?: Store;
    /** Stands in for the process's environment: keys, `HOME`, `WEFT_HOME`, and what commands inherit. */
    env?: Readonly<Record<string, string | undefined>>;
};

/** With `always`, a `prefix` such as `git push` allows every command that starts with those words of this one. */
export type Answer = {
    allow: "once" | "always";
    prefix?: string;
} | {
    allow: "no";
    reason?: string;
};

/** A tool from an extension or a program. */
export type CustomTool<Args = unknown> = {
    name: string;
    description: string;
    /** It must describe an object. Without one, the tool takes no arguments. */
    schema?: Schema<Args>;
    /** It changes nothing, so it needs no approval, may run beside other calls, and is allowed in read-only mode. */
    readOnly?: boolean;
    /** A string goes to the model as it is, and any other value as JSON. So does the message of an error it throws. */
    run(args: Args, context: {
        signal: AbortSignal;
    }): unknown;
};

/** All that a front end learns of a turn. Each is plain JSON. `id` is an entry's id. */
export type Event = 
/** One of the user's messages entered the context. */
{
    type: "prompt";
    id: string;
    content: Content;
} | {
    type: "request";
    tokens: number;
} | Progress | {
    type: "reply";
    id: string;
    message: AssistantMessage;
}
/** Every call gets a start and an end, even one that is refused. The start comes before any question about it. */
 | {
    type: "tool-start";
    call: ToolCall;
    kind: Intent["kind"];
    title: string;
    paths: string[];
} | {
    type: "tool-output";
    callId: string;
    text: string;
} | {
    type: "tool-end";
    id: string;
    result: ToolResultMessage;
} | {
    type: "decision";
    decision: Decision;
} | {
    type: "rebuild-start";
    trigger: RebuildTrigger;
} | {
    type: "rebuild";
    rebuild: Rebuild;
} | {
    type: "cache-miss";
    tokens: number;
    cost: number;
    cause: string;
} | {
    type: "stop";
    stop: Stop;
};

/** Every token of a request, in the model's own tokens: what `weft context --json` prints. */
export type Explanation = {
    model: string;
    window: number;
    totalTokens: number;
    budget: Budget;
    parts: Part[];
};

export type Extension = {
    apiVersion: 1;
    tools?: CustomTool[];
    commands?: ExtensionCommand[];
    /** Part of every request. */
    instructions?: string;
    /** Text to add beside this prompt. */
    beforeTurn?(prompt: string): Awaitable<string | undefined>;
    /** Runs before permissions are checked, so they judge any arguments that it changes. */
    beforeCall?(call: ExtensionCall, context: {
        caller: Caller;
    }): Awaitable<CallVerdict | undefined>;
    /** Runs after each call that ran. It may `append` text to the result, or `replace` the result. */
    afterCall?(call: ExtensionCall & {
        output: string;
        isError: boolean;
    }, context: {
        caller: Caller;
        signal: AbortSignal;
    }): Awaitable<{
        append: string;
    } | {
        replace: string;
    } | undefined>;
    /** Runs at each final answer. A `reason` sends the model back to work. `sentBack` counts the earlier times. */
    beforeStop?(turn: {
        answer: string;
        sentBack: number;
    }, context: {
        signal: AbortSignal;
    }): Awaitable<{
        reason: string;
    } | undefined>;
    /** Writes the model's part of a checkpoint. */
    summarise?(input: SummaryInput): Awaitable<string>;
    /** Runs when the session ends, and once a reload has replaced it. */
    close?(): Awaitable<void>;
};

/** A file's default export is an `Extension`, or this, which runs once for each session. */
export type ExtensionFactory = (session: {
    workspace: string;
}) => Awaitable<Extension>;

export type Input = string | readonly InputBlock[];

export type PromptOptions<T = unknown> = {
    /** The answer must be JSON that fits this JSON Schema or zod schema. It is then the result's `value`. */
    schema?: OutputSchema<T>;
    /** The answer starts with this text. */
    prefill?: string;
    /** The prompt is not the user's own: it is marked as data, and checked for prompt injection. */
    untrusted?: boolean;
    signal?: AbortSignal;
};

/** A model that can be called. `complete` retries temporary failures itself, and never throws. */
export type Provider = {
    model: Model;
    complete(request: Request, options: CallOptions): Promise<Reply>;
    close?(): Promise<void>;
};

/** Something that needs the user's yes. */
export type Question = {
    /** `host` is a sandboxed command that wants to reach `title`. */
    kind: "tool" | "host";
    callId?: string;
    title: string;
    /** Why it is being asked. */
    reason: string;
    command?: string;
    changes?: Change[];
    /** Those of a call that no command, change or path describes. Its title may hold only their start. */
    arguments?: Record<string, unknown>;
    /** The rules that answering `always` adds. None when it cannot be offered. */
    always: string[];
};

/** `text` is the final answer, or as much as there was of one. `usage` is this prompt's, with summaries and subagents. */
export type Result<T = unknown> = {
    text: string;
    stop: Stop;
    usage: Usage;
    value?: T;
    /** The id to resume the session by. */
    sessionId: string;
    /** The calls of this prompt that were refused, in order. A subagent's are added when it ends. */
    refused: RefusedCall[];
};

/**
 * A prompt that is under way. Await it for the result, iterate it once for its events, or both.
 * Leaving the loop early cancels the prompt.
 */
export type Run<T = unknown> = Promise<Result<T>> & AsyncIterable<Event>;

export type Session = {
    readonly id: string;
    /** Where it is saved, from its first message on. Undefined when it is kept in memory. */
    readonly file: string | undefined;
    /** Starts a turn, after any that came before. It rejects only for a mistake of the caller's: see `Result.stop`. */
    prompt<T = unknown>(input: Input, options?: PromptOptions<T>): Run<T>;
    /** Gives the model a message at its next step. When no turn is running, it goes ahead of the next prompt. */
    steer(input: Input): void;
    /** Stops what is running and what is waiting, and keeps what was done. It resolves once they have stopped. */
    abort(): Promise<void>;
    /** Makes a checkpoint now. Undefined if there is nothing to compact, or it was cancelled. */
    compact(focus?: string): Promise<Rebuild | undefined>;
    /** A new session that starts as a copy of this one. */
    fork(): Promise<Session>;
    /** What the next request would hold, token by token. */
    context(): Promise<Explanation>;
    /** Calls `listener` with each notice, starting with any that are waiting. Returns a function that unsubscribes. */
    onNotice(listener: (notice: Extract<Event, {
        type: "notice";
    }>) => void): () => void;
    /** Stops any turn, ends every process and connection, and frees the session's file. */
    close(): Promise<void>;
};

/** Where sessions are kept. It is a handle: only `fileStore` and `memoryStore` make one. */
export type Store = {
    readonly kind: "files" | "memory";
};

/** The user must change a flag, a setting or a file. The message says which, and how. Exit status 2. */
export declare class UsageError extends Error {
    name: string;
}

/** Throws a `UsageError` for a wrong option. Nothing is started until a session is opened. */
export declare function createAgent(options?: AgentOptions): Agent;

/** Returns its argument. It is there so that the schema types the arguments of `run`. */
export declare function defineTool<Args>(tool: CustomTool<Args>): CustomTool<Args>;

/** Sessions as files under `folder`, laid out as in the weft home. */
export declare function fileStore(folder: string): Store;

declare const APPROVAL_MODES: readonly ["always", "risky", "never"];

type ApprovalMode = (typeof APPROVAL_MODES)[number];

type Approve = (question: Question, signal: AbortSignal) => Answer | Promise<Answer>;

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

/** Text from somewhere other than the user, such as a file. The model is told that it is data. */
type Attachment = {
    type: "attachment";
    source: string;
    text: string;
};

type Awaitable<T> = T | Promise<T>;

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

/** When the prompt cache may be kept alive: never, while a turn runs, or between prompts too. The names are pi's. */
declare const CACHE_WARMING: readonly ["off", "streaming", "idle"];

type CacheWarming = (typeof CACHE_WARMING)[number];

type CallOptions = {
    signal: AbortSignal;
    onProgress(progress: Progress): void;
    /** Called when a tool call starts to arrive. For a reply with no text, this gives the time to the first token. */
    onCall?(): void;
};

type CallVerdict = {
    veto: string;
} | {
    arguments: Record<string, unknown>;
};

/** Who asked for a call: the model, a command template, or the user with `!command`. */
type Caller = "model" | "template" | "user";

/** A file's text before and after a call; null where there is no file. */
type Change = {
    path: string;
    before: string | null;
    after: string | null;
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

type Content = (TextBlock | ImageBlock)[];

type Decision = {
    callId: string;
    verdict: "allowed" | "refused";
    by: "mode" | "rule" | "user" | "extension" | "nobody-to-ask";
    reason: string;
};

type Dollars = number;

/** A call, with its arguments under the names that the tool's schema gives them. */
type ExtensionCall = {
    name: string;
    arguments: Record<string, unknown>;
};

type ExtensionCommand = {
    /** Typed as `/name`. */
    name: string;
    description: string;
    /** A string is shown to the user. A `prompt` is sent to the model as the user's turn. */
    run(args: string, context: {
        signal: AbortSignal;
    }): Awaitable<string | {
        prompt: string;
    } | undefined>;
};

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

type InputBlock = {
    type: "text";
    text: string;
} | ImageBlock | Attachment;

/** What a call will touch, known before it runs. Permissions judge it, and calls are scheduled by it. */
type Intent = {
    /**
     * `read` and `search` change nothing. `edit` changes only `writes`. `execute` runs `command`. `think` touches only
     * weft's own state. `other` may do anything.
     */
    kind: "read" | "search" | "edit" | "execute" | "think" | "other";
    /** One line for people: `read src/app.ts`. */
    title: string;
    /** Absolute paths of files or folders. */
    reads?: string[];
    writes?: string[];
    command?: string;
    /** The model asks to run `command` outside the sandbox. */
    unsandboxed?: boolean;
    /** `command` is input for a process that is running, with the rights that it started with. */
    isInput?: boolean;
    /** A `think` call whose subagents, or their hooks, may change the workspace. */
    mayChange?: boolean;
    /** The name that rules match, when it is not the tool's own: an MCP tool called through another. */
    name?: string;
    /** What an `edit` would do, for whoever is asked to approve it. It rejects if the call would fail. */
    preview?(): Promise<Change[]>;
};

type Issue = {
    message: string;
    path?: readonly (PropertyKey | {
        key: PropertyKey;
    })[] | undefined;
};

type JsonSchema = Record<string, unknown>;

/** The layers of a request, in the order that they are sent. */
declare const LAYERS: readonly ["tools", "role", "workspace", "project", "instruction-files", "instructions", "checkpoint", "history", "input"];

type Layer = (typeof LAYERS)[number];

/** One entry of `mcpServers`: a program to start, or an address. `timeout` is in seconds. */
type McpServerConfig = {
    enabled?: boolean;
    timeout?: number;
} & ({
    type?: "stdio";
    command: string;
    args?: string[];
    env?: Record<string, string>;
    cwd?: string;
} | {
    type?: "http" | "sse";
    url: string;
    headers?: Record<string, string>;
    oauth?: OAuthSettings;
});

type McpServers = Record<string, McpServerConfig>;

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

/** For a sign-in service that does not let a program register itself. `scope` replaces the rights that it suggests. */
type OAuthSettings = {
    clientId?: string;
    clientSecret?: string;
    callbackPort?: number;
    scope?: string;
};

/** Something left out of a request because the provider cannot take it. `name` is the tool's, or a description. */
type Omission = {
    kind: "tool" | "images" | "other";
    name: string;
    reason: string;
};

/** A JSON Schema, or a Standard Schema, which also types the value. */
type OutputSchema<T = unknown> = Schema<T>;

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

/** A call that a rule, a hook or the user stopped, or that needed a yes with nobody there to give it. */
type RefusedCall = {
    id: string;
    name: string;
    arguments: Record<string, unknown>;
    reason: string;
    /** The session id of the subagent that made it, if one did. */
    subagent?: string;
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

/** A user's description of some JSON. Only a Standard Schema carries a type. */
type Schema<T = unknown> = StandardSchema<T> | JsonSchema;

/** With none of these, a session is new. An id may be shortened, and a file's path serves as one. */
type SessionOptions = {
    /** The session to go on with. `true` is the workspace's newest, or a new one if it has none. */
    resume?: string | true;
    /** The session to copy, and go on from. */
    fork?: string;
    /** False keeps whatever happens out of the store. */
    save?: boolean;
};

type SessionSummary = {
    id: string;
    file: string | undefined;
    cwd: string;
    name: string | undefined;
    firstPrompt: string;
    /** Unix milliseconds. */
    modified: number;
    bytes: number;
};

/** The part of https://standardschema.dev that weft uses. Zod 4, ArkType and others implement it. */
type StandardSchema<T = unknown> = {
    readonly "~standard": {
        readonly validate: (value: unknown) => Verdict<T> | Promise<Verdict<T>>;
        readonly jsonSchema?: {
            readonly input: (options: {
                target: "draft-2020-12";
            }) => JsonSchema;
        };
    };
};

/** Why a turn ended. */
type Stop = {
    reason: "answered";
} | {
    reason: "cancelled";
} | {
    reason: "output-limit";
} | {
    reason: "step-limit";
    steps: number;
}
/** `notional`: a plan pays for the model, and `spent` is what its API would have charged. */
 | {
    reason: "cost-limit";
    spent: Dollars;
    notional?: true;
} | {
    reason: "repeating";
    tool: string;
    times: number;
} | {
    reason: "too-large";
    message: string;
} | {
    reason: "invalid-output";
    message: string;
} | {
    reason: "provider-error";
    failure: Failure;
} | {
    reason: "error";
    message: string;
};

type SummaryInput = {
    /** The conversation that is about to leave the context. */
    transcript: string;
    /** The last summary, or nothing. */
    previous: string;
    /** What the user gave to `/compact`. */
    focus?: string;
    /** What weft would ask of its own model. */
    instruction: string;
    signal: AbortSignal;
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

type Verdict<T> = {
    value: T;
    issues?: undefined;
} | {
    issues: readonly Issue[];
};

export {};
