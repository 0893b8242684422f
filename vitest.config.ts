import { configDefaults, defineConfig } from "vitest/config";

const shared = { setupFiles: ["test/support/setup.ts"], testTimeout: 60_000, hookTimeout: 60_000 };
const slow = { ...shared, testTimeout: 300_000, hookTimeout: 300_000 };
const SLOW_FOLDERS = ["real-hosts", "browser", "package", "real-model"];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: [...configDefaults.exclude, ...SLOW_FOLDERS.map((name) => `test/${name}/**`)],
        },
      },
      ...SLOW_FOLDERS.map((name) => ({ test: { ...slow, name, include: [`test/${name}/*.test.ts`] } })),
    ],
  },
});
