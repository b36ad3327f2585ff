import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { PASSWORD, Server } from "./server";

export { expect };

type Fixtures = {
  /** Opens a page of its own, signed in as this user. */
  visit: (username: string, path: string) => Promise<Page>;
};

export const test = base.extend<Fixtures, { server: Server }>({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const server = new Server();
      try {
        await server.start();
        await server.furnish();
        await use(server);
      } finally {
        await server.destroy();
      }
    },
    { scope: "worker" },
  ],
  // Every test also fails on an error in a page, or a request to another site.
  async visit({ browser, server }, use) {
    const faults: string[] = [];
    await use(async (username, path) => {
      const page = await browser.newPage({ baseURL: server.url });
      page.on("pageerror", (error) => faults.push(String(error)));
      page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
      await page.request.post("/api/v1/session", { data: { username, password: PASSWORD } });
      await page.goto(path);
      return page;
    });
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(faults).toEqual([]);
  },
});

export const button = (place: Page | Locator, name: string) => place.getByRole("button", { name, exact: true });

export const field = (place: Page | Locator, label: string) => place.getByLabel(label, { exact: true });

export const tab = (page: Page, name: string) => page.getByRole("tab", { name, exact: true });

export const node = (place: Page | Locator, identifier: string) =>
  place.locator(`[data-node=${JSON.stringify(identifier)}] .face`);

export async function choose(place: Page | Locator, menu: string, item: string) {
  await button(place, menu).click();
  await place.getByRole("menuitem", { name: item }).click();
}

export async function fill(place: Page | Locator, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values)) await field(place, label).fill(value);
}

/** Presses a dialog's button, and waits for it to close. */
export async function finish(page: Page, action: string, values: Record<string, string> = {}) {
  const dialog = page.getByRole("dialog");
  await fill(dialog, values);
  await button(dialog, action).click();
  await expect(dialog).toHaveCount(0);
}

export async function expectStates(place: Page | Locator, states: Record<string, string>) {
  for (const [identifier, state] of Object.entries(states)) await expect(node(place, identifier)).toContainText(state);
}

/** A node of playbooks/step.yml, which waits while the file `hold-NAME` is there, and fails if `fail-NAME` is. */
export const step = (identifier: string, more = {}) => ({
  identifier,
  unified_job_template: "playbooks/step.yml",
  extra_data: { step: identifier },
  ...more,
});
