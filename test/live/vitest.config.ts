import { defineConfig } from "vitest/config";

const HOUR = 3_600_000;

export default defineConfig({
  test: {
    include: ["test/live/*.test.ts"],
    // A model takes every core, and on a small machine a request takes minutes.
    fileParallelism: false,
    testTimeout: HOUR,
    hookTimeout: HOUR,
    reporters: ["verbose"],
  },
});
