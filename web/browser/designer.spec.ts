import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { addNode, save, typeAtTheEnd } from "./support/designer";
import { button, expect, field, finish, node, tab, test } from "./support/fixtures";
import { ROOT } from "./support/server";

const EXPORTS = join(ROOT, "tests/workflow/cases/awx-exports");
const SMALL = `controller_workflows:
  - name: Small  # a name
    simplified_workflow_nodes:
      - identifier: a
        unified_job_template: playbooks/build.yml
        success_nodes: [b]  # then b
      - identifier: b
        unified_job_template: playbooks/notify.yml
`;

const files = readdirSync(EXPORTS).map((name) => [name, readFileSync(join(EXPORTS, name), "utf8")] as const);

for (const [name, text] of [...files, ["windows.yml", `\ufeff${SMALL.replaceAll("\n", "\r\n")}`]]) {
  test(`${name} is saved byte for byte, and a new node only adds its own lines`, async ({ server, visit }) => {
    const path = `exports/${name}`;
    server.write(path, text);
    const page = await visit("dana", `/designer?file=${path}`);
    await expect(button(page, "START")).toBeVisible();
    await save(page);
    expect(server.read(path)).toBe(text);

    await addNode(page, { what: { "Playbook or job template": "playbooks/step.yml", Identifier: "added" } });
    await expect(node(page, "added")).toBeVisible();
    await save(page);
    const after = server.read(path);
    const head = [...text].findIndex((letter, index) => letter !== after[index]);
    const start = head < 0 ? text.length : head;
    const inserted = after.slice(start, start + after.length - text.length);
    expect(after).toBe(text.slice(0, start) + inserted + text.slice(start));
    expect(inserted).toMatch(/added.*playbooks\/step\.yml/s);
  });
}

test("links and names are edited in place, a cycle is refused, and undo goes back", async ({ server, visit }) => {
  server.write("drafts/small.yml", SMALL);
  const page = await visit("dana", "/designer?file=drafts/small.yml");
  await node(page, "b").click();
  await button(page, "Add child").click();
  await button(page, "Apply").click();
  await expect(page.getByRole("alert")).toContainText("cycle");
  await button(page, "Cancel").click();

  await node(page, "b").click();
  await finish(page, "Apply", { Identifier: "c" });
  await save(page);
  expect(server.read("drafts/small.yml")).toBe(SMALL.replace("[b]", "[c]").replace("identifier: b", "identifier: c"));

  await button(page, "Link from a to c: On success").click();
  await field(page.getByRole("dialog"), "Always").check();
  await finish(page, "Apply");
  await expect(button(page, "Link from a to c: Always")).toBeVisible();
  await node(page, "c").click();
  await finish(page, "Remove node");
  await expect(node(page, "c")).toHaveCount(0);
  for (const _ of ["removal", "link", "name"]) await button(page, "Undo").click();
  await save(page);
  expect(server.read("drafts/small.yml")).toBe(SMALL);
});

test("broken YAML is kept and pointed at, outlives a reload, and never overwrites a newer file", async ({
  server,
  visit,
}) => {
  server.write("drafts/broken.yml", SMALL);
  const page = await visit("dana", "/designer?file=drafts/broken.yml&tab=yaml");
  await typeAtTheEnd(page, "        limit: a: b");
  await tab(page, "Visual").click();
  await page.getByRole("button", { name: /Error, line 9/ }).click();
  await expect(page.locator(".cm-activeLine")).toHaveText("limit: a: b");

  await page.getByRole("link", { name: "Jobs" }).click();
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.accept().then(() => dialog.type()));
  await page.reload();
  expect(await asked).toBe("beforeunload");
  server.write("drafts/broken.yml", `${SMALL}# newer\n`);
  await page.getByRole("link", { name: "Designer with unsaved edits" }).click();
  await page.getByRole("link", { name: "broken.yml unsaved" }).click();
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("has changed on disk");
  await tab(page, "YAML").click();
  await expect(page.getByRole("textbox", { name: "YAML" })).toContainText("limit: a: b");
  expect(server.read("drafts/broken.yml")).toContain("# newer");
});

test("a repository's file is edited and pushed", async ({ server, visit }) => {
  const [work, origin] = [join(server.scratch, "seed"), join(server.scratch, "origin.git")];
  server.write("../seed/small.yml", SMALL.replace("Small", "Shared"));
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  for (const words of [
    ["init"],
    ["add", "."],
    [...author, "commit", "-m", "Start"],
    ["clone", "--bare", ".", origin],
  ]) {
    await server.run("git", "-C", work, ...words);
  }
  const page = await visit("admin", "/admin/repositories");
  await button(page, "Add repository").click();
  await field(page, "Read workflows from it").check();
  await finish(page, "Save", { Name: "shared", URL: origin });
  await page.getByRole("link", { name: "Designer" }).click();
  await field(page, "Project or repository").selectOption("shared");
  await expect(page.getByRole("link", { name: "release.yml" })).toHaveCount(0);
  await page.getByRole("link", { name: "small.yml" }).click();
  await node(page, "a").click();
  await finish(page, "Apply", { Limit: "east" });
  await save(page);
  await button(page, "Push").click();
  await finish(page, "Push", { "Commit message": "Limit a" });
  expect((await server.run("git", "-C", origin, "show", "HEAD")).stdout).toMatch(/Limit a.*\+ +limit: east/s);
});
