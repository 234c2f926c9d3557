import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/live/**", "test/fixtures/**"],
    globalSetup: ["test/support/each-run.ts"],
    setupFiles: ["test/support/each-file.ts"],
    // Loading the source again for every file would take a fifth of the time. No test mocks a module.
    isolate: false,
    // Many tests wait for a process, which leaves their core free.
    maxWorkers: availableParallelism() + 1,
    // A guard against hangs, not a measure of speed: many tests start real processes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
