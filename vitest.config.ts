import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/live/**", "test/fixtures/**"],
    setupFiles: ["test/support/seed.ts"],
    // A guard against hangs, not a measure of speed: many tests start real processes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
