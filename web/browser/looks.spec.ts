/** Every page in both themes: axe-core judges it, and its screenshot is left in test-results/screenshots/. */

import AxeBuilder from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { button, choose, expect, expectStates, field, finish, node, tab, test } from "./support/fixtures";

test.describe.configure({ mode: "parallel" });

async function look(page: Page, name: string, ready?: string) {
  if (ready) await expect(page.getByText(ready).first()).toBeVisible();
  await expect(page.getByText("Loading…")).toHaveCount(0);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    await page.screenshot({ path: `test-results/screenshots/${name}-${colorScheme}.png` });
    const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"] });
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const findings = serious.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
    );
    expect.soft(findings, `${name} in the ${colorScheme} theme`).toEqual([]);
  }
}

test("the pages of a release, from its form to its relaunch", async ({ server, visit }) => {
  server.write("fail-web-west-2");
  const page = await visit("admin", "/");
  await look(page, "launch", "Ship a release");
  await page.getByRole("link", { name: "Ship a release" }).click();
  await field(page, "Migrate the database").check();
  await button(page, "Launch").click();
  await look(page, "form", "Version is required");

  const id = await server.launch("Ship a release", { version: "2.4.0" }, "dana");
  await page.goto(`/jobs/${id}`);
  await expect(button(page, "Approve")).toBeVisible();
  await look(page, "job-waiting");
  const phone = await visit("omar", "/approvals");
  await look(phone, "approvals", "Package: shop-2.4.0");
  await phone.setViewportSize({ width: 375, height: 700 });
  await look(phone, "approvals-phone");
  await button(page, "Approve").click();
  await look(page, "approve", "Package: shop-2.4.0");
  await finish(page, "Approve");
  await server.ended(id);
  await page.goto(`/jobs/${id}?node=west`);
  await look(page, "job", "answered 503");
  await tab(page, "Hosts by task").click();
  await look(page, "hosts-by-task", "Check the health endpoint");
  await button(page, "Show extra vars").last().click();
  await look(page, "extra-vars", "shop-2.4.0");
  await page.keyboard.press("Escape");
  await choose(page, "Relaunch from", "Failed node");
  await expectStates(page.getByRole("dialog"), { west: "Will run" });
  await look(page, "relaunch");

  await page.goto("/handlers");
  await look(page, "handlers", "Restart the shop");
  server.remove("fail-web-west-2");
  const { job } = await server.ask<{ job: { id: number } }>("POST", `jobs/${id}/relaunch`, {});
  await server.ended(job.id);
  await page.goto("/jobs");
  await look(page, "jobs", "relaunch of");
});

test("the designer", async ({ visit }) => {
  const page = await visit("dana", "/designer");
  await look(page, "designer-empty", "release.yml");
  await page.goto("/designer?file=workflows/release.yml");
  await look(page, "designer", "page on-call");
  await node(page, "west").click();
  await look(page, "designer-node", "Incoming links");
  await page.keyboard.press("Escape");
  await button(page, "START").click();
  await look(page, "designer-add", "What it follows");
  await page.keyboard.press("Escape");
  await tab(page, "Preview").click();
  await node(page, "west").click();
  await look(page, "designer-preview", "Failed");
  await tab(page, "YAML").click();
  await page.getByText("limit: west").click();
  await page.keyboard.type("\nlimt: 3");
  await look(page, "designer-yaml", "Warning, line");
});

test("the admin pages and the sign-in", async ({ server, visit }) => {
  await server.ask("POST", "tokens", { description: "CI pipeline", days: 90 });
  await server.ask("PUT", "credentials/tower", {
    kind: "awx",
    description: "The old AWX",
    fields: { token: "not-a-real-token" },
  });
  await server.ask("PUT", "runners/tower", { url: "http://127.0.0.1:1", credential: "tower" });
  await server.ask("PUT", "schedules/patching", {
    workflow: "Nightly patching",
    cron: "30 2 29 2 *",
    extra_vars: { channel: "edge" },
  });
  const page = await visit("admin", "/admin");
  for (const title of [
    "Users",
    "Tokens",
    "Credentials",
    "Inventories",
    "Repositories",
    "Runners",
    "Webhooks",
    "Workers",
    "Audit log",
    "Schedules",
  ]) {
    await page.getByRole("link", { name: title }).click();
    await expect(page.getByRole("heading", { name: title, exact: true })).toBeVisible();
    await look(page, `admin-${title.toLowerCase().replace(" ", "-")}`);
  }
  await button(page, "Edit patching").click();
  await look(page, "admin-dialog", "Recurrence rule");
  await page.goto("/account");
  await look(page, "account", "CI pipeline");
  await choose(page, "admin", "Sign out");
  await look(page, "sign-in", "Username");
  await page.goto("/setup");
  await look(page, "setup", "New password");
});
