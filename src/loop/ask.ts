/** A question for the user that is not about a permission: it is answered from `choices`, in free text, or both. */
export type Inquiry = {
  /** The question, in one line. */
  title: string;
  /** Who is asking and why. */
  detail?: string;
  choices?: readonly { label: string; description?: string }[];
  /** Any number of the choices may be picked, even none. */
  several?: boolean;
  /** The user may type an answer of their own. With no choices, it may be empty. */
  freeText?: boolean;
  /** The free text is this document, for the user to change. It may have many lines. */
  draft?: string;
  /** The indices of the choices that mean yes and no. An editor that has no forms offers these two as a permission. */
  consent?: { yes: number; no: number };
};

/** `chosen` holds indices of the choices, in order. `unanswered` means that nobody could answer, or it was cancelled. */
export type InquiryAnswer = { chosen: number[]; text: string } | "declined" | "unanswered";

/** Each front end has one. The texts may come from a model or a server, so it shows them as plain text. */
export type AskUser = (inquiry: Inquiry, signal: AbortSignal) => Promise<InquiryAnswer>;
