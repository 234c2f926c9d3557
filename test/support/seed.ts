import fc from "fast-check";

// Property tests repeat exactly. Set SEED and RUNS to explore further.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) });
