import type { Page } from "@playwright/test";
import { button, choose, expect, field, fill, finish } from "./fixtures";

type NewNode = { after?: string; type?: string; what: Record<string, string>; how?: Record<string, string> };

export async function addNode(page: Page, { after, type, what, how = {} }: NewNode) {
  await (after ? choose(page, `Add a node after ${after}`, "On success") : button(page, "START").click());
  const dialog = page.getByRole("dialog");
  if (type) await field(dialog, "Type").selectOption(type);
  for (const [values, next] of [
    [what, "How it runs"],
    [how, "What it follows"],
  ] as const) {
    await fill(dialog, values);
    await button(dialog, "Next").click();
    await expect(dialog.locator("[aria-current=step]")).toHaveText(next);
  }
  await finish(page, "Add node");
}

export async function save(page: Page) {
  const saved = page.waitForResponse((response) => response.request().method() === "PUT");
  await button(page, "Save").click();
  expect((await saved).status()).toBe(200);
  await expect(page.getByText("Unsaved changes")).toHaveCount(0);
}

export async function typeAtTheEnd(page: Page, text: string) {
  await page.getByRole("textbox", { name: "YAML" }).press("ControlOrMeta+End");
  await page.keyboard.insertText(text);
}
