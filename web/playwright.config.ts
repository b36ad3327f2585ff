import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const chromium = execSync("command -v chromium || command -v chromium-browser", { encoding: "utf8" }).trim();

export default defineConfig({
  testDir: "browser",
  testMatch: process.env.ONWARD_BENCH ? "speed.bench.ts" : "*.spec.ts",
  workers: process.env.ONWARD_BENCH ? 1 : 2,
  forbidOnly: true,
  reporter: "list",
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium },
  },
});
