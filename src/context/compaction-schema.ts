import * as z from "zod/mini";
import { POLICIES } from "./budget.ts";

const count = z.int().check(z.minimum(0));
const size = z.int().check(z.minimum(1));

/** The keys of `CompactionOptions`, for settings files and for programs alike. */
export const COMPACTION_KEYS = {
  enabled: z.boolean(),
  policy: z.enum(POLICIES),
  reserveTokens: count,
  keepRecentTokens: count,
  keepRecentTurns: count,
  maxHistoryTokens: size,
  summaryMaxOutputTokens: size,
};
