import { addNode, save, typeAtTheEnd } from "./support/designer";
import { button, choose, expect, expectStates, field, fill, finish, node, tab, test } from "./support/fixtures";
import { PASSWORD, Server } from "./support/server";

const PLAYBOOK = "Playbook or job template";

test("a workflow is drawn, previewed, launched from a form, approved, and relaunched from its failed node", async ({
  server,
  visit,
}) => {
  const page = await visit("vera", "/");
  await choose(page, "vera", "Sign out");
  await fill(page, { Username: "dana", Password: PASSWORD });
  await button(page, "Sign in").click();

  await page.getByRole("link", { name: "Designer" }).click();
  await button(page, "New workflow").click();
  await finish(page, "Create", { Name: "Hotfix" });
  await addNode(page, { what: { [PLAYBOOK]: "playbooks/build.yml", Inventory: "production" } });
  await addNode(page, { after: "build", type: "Approval", what: { Title: "Ship the hotfix?", Identifier: "gate" } });
  await addNode(page, {
    after: "gate",
    what: { [PLAYBOOK]: "playbooks/deploy.yml", Inventory: "production" },
    how: { Limit: "east" },
  });
  await addNode(page, { after: "deploy", what: { [PLAYBOOK]: "playbooks/notify.yml", Inventory: "production" } });
  await expect(page.locator(".link.success")).toHaveCount(3);

  await tab(page, "Preview").click();
  await expect(field(page, "Workflow status")).toContainText("Successful");
  await node(page, "deploy").click();
  await expectStates(page, { build: "Successful", deploy: "Failed", notify: "Do not run" });
  await expect(field(page, "Workflow status")).toContainText("Failed");
  await button(page, "Reset").click();
  await expectStates(page, { notify: "Successful" });
  await save(page);

  await choose(page, "New", "New file");
  await finish(page, "Create", { File: "forms/hotfix.yml" });
  const access = "roles: [operators]\napproval: {roles: [approvers]}";
  await typeAtTheEnd(
    page,
    `name: Ship a hotfix\ntype: workflow\nworkflow: Hotfix\n${access}\nfields: [{name: version, type: text}]\n`,
  );
  await save(page);

  server.write("fail-web-east-1");
  await page.getByRole("link", { name: "Launch" }).click();
  await page.getByRole("searchbox").fill("hotfix");
  await expect(page.getByRole("link", { name: "Ship a release" })).toHaveCount(0);
  await page.getByRole("link", { name: "Ship a hotfix" }).click();
  await field(page, "version").fill("2.4.1");
  await button(page, "Launch").click();
  await expect(field(page, "Job status")).toHaveText("Waiting for approval");
  await expect(button(page, "Deny")).toBeVisible();
  await expect(button(page, "Approve")).toHaveCount(0);

  const second = await visit("omar", page.url());
  await expect(second.getByRole("link", { name: "Approvals 1" })).toBeVisible();
  await button(second, "Approve").click();
  await finish(second, "Approve", { Comment: "Go ahead" });

  await expectStates(page, { gate: "Successful", deploy: "Failed", notify: "Do not run" });
  await expect(page.locator(".link.fired")).toHaveCount(2);
  const took = (await node(page, "build").locator(".figure").textContent()) ?? "?";
  server.remove("fail-web-east-1");
  await choose(page, "Relaunch from", "Failed node");
  await expectStates(page.getByRole("dialog"), {
    build: "Carried",
    gate: "Carried",
    deploy: "Will run",
    notify: "Runs if reached",
  });
  await finish(page, "Relaunch");

  await expect(field(page, "Job status")).toHaveText("Successful");
  await expectStates(page, { build: `Carried ${took}`, gate: "Carried", deploy: "Successful", notify: "Successful" });
  for (const carried of ["build", "gate"])
    await expect(node(page, carried)).toHaveCSS("border-color", "rgb(45, 161, 96)");
  expect(server.read(".web-east-1")).toContain("shop-2.4.1.tar.gz");
});

test("an empty server leads a newcomer from the printed link to the designer", async ({ page }) => {
  const server = new Server();
  try {
    await server.start();
    await page.goto(server.setupLink);
    await fill(page, { "New password": PASSWORD, "Repeat it": PASSWORD });
    await button(page, "Set password").click();
    await page.getByRole("link", { name: "Create a workflow" }).click();
    await expect(page.getByRole("dialog", { name: "New workflow" })).toBeVisible();
  } finally {
    await server.destroy();
  }
});
