import { availableParallelism } from "node:os";
import { configDefaults, defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const shared = { setupFiles: ["test/support/setup.ts"], testTimeout: 60_000, hookTimeout: 60_000 };
const slow = { ...shared, testTimeout: 300_000, hookTimeout: 300_000 };
const SLOW_FOLDERS = ["real-hosts", "browser", "package", "real-model"];

/** Vitest starts the largest files first. These are small but take longest, and would leave one core idle at the end. */
const LONGEST = /real-hosts\/(?:shared-|opencode|doctor|figures|proxy\.)|test\/(?:package|real-model)\//;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number => Number(LONGEST.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    // The default leaves one core free, which is half of a small machine. One more worker runs while another waits.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          // Starting a process costs more than most of these files do. See setup.ts.
          isolate: false,
          include: ["test/**/*.test.ts"],
          exclude: [...configDefaults.exclude, ...SLOW_FOLDERS.map((name) => `test/${name}/**`)],
        },
      },
      ...SLOW_FOLDERS.map((name) => ({
        test: {
          ...slow,
          name,
          include: [`test/${name}/*.test.ts`],
          globalSetup: name === "package" ? "test/package/build-release.ts" : [],
        },
      })),
    ],
  },
});
