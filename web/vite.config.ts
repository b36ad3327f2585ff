import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../src/onward/server/static",
    emptyOutDir: true,
    license: { fileName: "licenses.txt" },
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
  server: { proxy: { "/api/": "http://127.0.0.1:8000" } },
  test: { include: ["src/**/*.test.ts"], testTimeout: 120_000 },
});
