import type { Stop } from "../log/facts.ts";
import { counted, dollars } from "../text/strings.ts";

/** Why a turn stopped short, as a sentence for the user. Undefined when it was answered. */
export function stopText(stop: Stop): string | undefined {
  switch (stop.reason) {
    case "answered":
      return undefined;
    case "cancelled":
      return "Stopped. What was done is kept.";
    case "output-limit":
      return "The answer was cut off at the model's output limit. Ask it to go on.";
    case "step-limit":
      return `Stopped after ${counted(stop.steps, "step")}, the limit of --max-steps. The session can go on from here.`;
    case "cost-limit":
      return `Stopped at ${stop.notional ? "a notional " : ""}${dollars(stop.spent)}, the limit of --max-cost. The session can go on from here.`;
    case "repeating":
      return `Stopped: the model was repeating itself, with ${stop.times} calls in a row that gave nothing new (the last was ${stop.tool}). Tell it what to try instead.`;
    case "invalid-output":
      return `The answer does not fit the schema after two corrections: ${stop.message}`;
    case "provider-error":
      return stop.failure.message;
    case "too-large":
    case "error":
      return stop.message;
  }
}
