import { button, choose, expect, field, fill, finish, step, test } from "./support/fixtures";
import { PASSWORD } from "./support/server";

test("a user is added, makes a token, is disabled, and the audit log tells", async ({ server, visit }) => {
  const page = await visit("admin", "/admin/users");
  await button(page, "Add user").click();
  await finish(page, "Save", { Username: "nils", Password: PASSWORD, Roles: "operators, auditors" });
  const own = await visit("nils", "/");
  await choose(own, "nils", "Account and tokens");
  await button(own, "Create token").click();
  await button(own, "Create").click();
  const headers = { Authorization: `Bearer ${await own.locator("pre").innerText()}` };
  expect((await fetch(`${server.url}/api/v1/jobs`, { headers })).status).toBe(200);

  await button(page, "Edit nils").click();
  await field(page, "Disabled").check();
  await finish(page, "Save");
  await own.reload();
  await expect(button(own, "Sign in")).toBeVisible();
  await page.getByRole("link", { name: "Audit log" }).click();
  await expect(page.getByRole("row", { name: /admin.*user.*nils/ })).toHaveCount(2);
});

test("a credential keeps its secret through an edit, and is not replaced by a namesake", async ({ visit }) => {
  const page = await visit("admin", "/admin/credentials");
  await button(page, "Add credential").click();
  await finish(page, "Save", { Name: "login", Username: "deploy", Password: "very secret" });
  await button(page, "Edit login").click();
  await expect(field(page, "Password")).toHaveValue("$encrypted$");
  await finish(page, "Save", { Description: "For the shop" });
  await expect(page.getByRole("row", { name: /For the shop/ })).toContainText("password");
  await button(page, "Add credential").click();
  await fill(page, { Name: "login", Username: "other" });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("is taken");
});

test("a schedule is written to onward.yml, run at once and removed", async ({ server, visit }) => {
  server.define("Chore", [step("chore")]);
  const page = await visit("admin", "/admin/schedules");
  await button(page, "Add schedule").click();
  await finish(page, "Save", { Name: "leap", "Workflow or form": "Chore", Cron: "0 0 29 2 *" });
  expect(server.read("onward.yml")).toContain("0 0 29 2 *");
  await button(page.getByRole("row", { name: /leap/ }), "Run now").click();
  await finish(page, "Run now");
  await expect(field(page, "Job status")).toHaveText("Successful");
  await page.goBack();
  await button(page, "Remove leap").click();
  await finish(page, "Remove");
  expect(server.read("onward.yml")).not.toContain("leap");
});
