import type { Page } from "@playwright/test";
import { button, expect, field, fill, test } from "./support/fixtures";

async function launchedWith(page: Page) {
  await button(page, "Launch").click();
  await button(page, "Show extra vars").click();
  return JSON.parse(await page.getByRole("dialog").locator("pre").innerText());
}

test("a form shows every failure at its field, and sends only what is shown", async ({ server, visit }) => {
  const page = await visit("dana", `/launch/${await server.template("Ship a release")}`);
  await field(page, "Migrate the database").check();
  await fill(page, { Version: "two", "Database password": "long enough", "Repeat the password": "another one" });
  await button(page, "Launch").click();
  await expect(field(page, "Version")).toBeFocused();
  await expect(field(page, "Version")).toHaveAccessibleDescription(/it must look like 2\.4\.0/);
  await expect(field(page, "Repeat the password")).toHaveAccessibleDescription(/must be the same/);

  await field(page, "Migrate the database").uncheck();
  await expect(field(page, "Database password")).toHaveCount(0);
  await field(page, "quick").check();
  await fill(page, { Version: "2.4.0", "Release notes": "<img src=x>" });
  expect(await launchedWith(page)).toEqual({ version: "2.4.0", notes: "<img src=x>", pace: "quick", migrate: false });
  await server.ask("POST", `jobs/${page.url().split("/").pop()}/cancel`);
});

test("each type of field and question gives its own type of value", async ({ server, visit }) => {
  const page = await visit("dana", `/launch/${await server.template("Order a server")}`);
  await field(page, "System").selectOption("debian");
  await expect(field(page, "Licence")).toHaveCount(0);
  for (const choice of ["3", "1", "kernel"]) await field(page, choice).check();
  await field(page, "Channel").selectOption("edge");
  await fill(page, {
    "Disk size": "20",
    Window: "2031-05-17T09:30",
    Labels: "tier: [web]",
    Licence: "L-1",
    "Load limit": "1,5",
  });
  await button(page, "Launch").click();
  await expect(field(page, "Load limit")).toHaveAccessibleDescription("Load limit must be a number");
  await fill(page, { "Load limit": "1.5", "Batch size": "4", Limit: "builder", "Extra vars": "dry: yes" });
  expect(await launchedWith(page)).toEqual({
    ...{ disk: [{ size: 20 }], system: "debian", zones: [1, 3], window: "2031-05-17T09:30", labels: { tier: ["web"] } },
    ...{
      licence: "L-1",
      batch: 4,
      load: 1.5,
      channel: "edge",
      packages: ["kernel", "ssl"],
      proxy: "$encrypted$",
      dry: true,
    },
  });
});

test("a user without roles is offered nothing", async ({ visit }) => {
  const page = await visit("vera", "/");
  await expect(page.getByText("Nothing for you to launch yet")).toBeVisible();
  await expect(page.getByRole("navigation").getByRole("link")).toHaveText(["Launch", "Jobs", "Approvals"]);
});
