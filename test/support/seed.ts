import fc from "fast-check";

// Property tests repeat exactly. Set SEED and RUNS to explore further.
export const SEED = Number(process.env.SEED ?? 1);
fc.configureGlobal({ seed: SEED, numRuns: Number(process.env.RUNS ?? 100) });
