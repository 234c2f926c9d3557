import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The files that run before the rest, in this order. */
const EARLY = [
  // These start processes by the hundred, which costs three times as much once other tests have made a worker large.
  /\/test\/(app\/(history\/|safety\/sandbox|subagents\/named)|eval\/(suite|runner|metrics)|host\/history\/|tools\/(shell|search)\/|sources\/project\/)/,
  // These take long for their size. Started late, one would keep the run going while the other cores stand idle.
  /\/(many-sessions|kill|acpx|tarball|page|invariants|damaged-entries)\.test\.ts$/,
];

function rank({ moduleId }: TestSpecification): number {
  const index = EARLY.findIndex((pattern) => pattern.test(moduleId));
  return index < 0 ? EARLY.length : index;
}

class Sequencer extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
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
    sequence: { sequencer: Sequencer },
    // A guard against hangs, not a measure of speed: many tests start real processes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
