import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These take long for their size. Started late, one would keep the run going while the other cores stand idle. */
const SLOW = /\/(many-sessions|kill|acpx|tarball|page|invariants|property|sandbox(-\w+)?|damaged-entries)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(SLOW.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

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
    sequence: { sequencer: SlowFirst },
    // A guard against hangs, not a measure of speed: many tests start real processes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
