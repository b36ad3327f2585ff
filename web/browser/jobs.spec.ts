import { button, choose, expect, expectStates, field, finish, node, step, tab, test } from "./support/fixtures";

test("a job is canceled from the live list, and relaunched from the canceled node", async ({ server, visit }) => {
  server.define("Slow", [step("first", { success_nodes: ["slow"] }), step("slow")]);
  server.write("hold-slow");
  const page = await visit("admin", "/jobs?search=slow");
  await expect(page.getByText("No job matches")).toBeVisible();
  await server.until(await server.launch("Slow"), ({ nodes }) => nodes[1]?.status === "running");
  await button(page, "Cancel").click();
  await finish(page, "Cancel job");
  await expect(page.getByRole("row", { name: /Slow/ })).toContainText("Canceled");

  server.remove("workflows/Slow.json");
  await choose(page, "Relaunch from", "First node");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("Slow");
  await expect(button(page, "Relaunch")).toBeDisabled();
  await page.keyboard.press("Escape");

  server.define("Slow", [step("first", { success_nodes: ["slow"] }), step("slow")]);
  server.remove("hold-slow");
  await choose(page, "Relaunch from", "Canceled node");
  await finish(page, "Relaunch");
  await expectStates(page, { first: "Carried", slow: "Successful" });
});

test("a relaunch with Resume does not repeat the tasks that were done", async ({ server, visit }) => {
  const tasks = [
    { shell: "echo once >> {{ inventory_dir }}/trace" },
    { command: "test -e {{ inventory_dir }}/mended" },
  ];
  server.write("resumable.yml", JSON.stringify([{ hosts: "builder", gather_facts: false, tasks }]));
  server.define("Resumable", [{ identifier: "work", unified_job_template: "resumable.yml" }]);
  const { job } = await server.ended(await server.launch("Resumable"));
  server.write("mended");
  const page = await visit("admin", `/jobs/${job.id}`);
  await choose(page, "Relaunch from", "Failed node");
  await expectStates(page.getByRole("dialog"), { work: "Will run" });
  await field(page, "Resume").check();
  await expectStates(page.getByRole("dialog"), { work: "Will resume" });
  await finish(page, "Relaunch");
  await expect(field(page, "Job status")).toHaveText("Successful");
  expect(server.read("trace")).toBe("once\n");
});

test("a sliced job is resumed from its own page", async ({ server, visit }) => {
  const tasks = [
    { shell: "echo {{ inventory_hostname }} >> {{ inventory_dir }}/sliced" },
    { command: "test -e {{ inventory_dir }}/whole", when: "inventory_hostname == 'web-west-2'" },
  ];
  server.write("sliced.yml", JSON.stringify([{ hosts: "west", gather_facts: false, tasks }]));
  server.define("Sliced", [{ identifier: "work", unified_job_template: "sliced.yml", job_slice_count: 2 }]);
  const { nodes } = await server.ended(await server.launch("Sliced"));
  server.write("whole");
  const page = await visit("admin", `/jobs/${nodes[0]?.job}`);
  await choose(page, "Relaunch from", "Failed task");
  await expectStates(page.getByRole("dialog"), { "slice 1": "Will resume", "slice 2": "Carried" });
  await finish(page, "Relaunch");
  await expect(field(page, "Job status")).toHaveText("Successful");
  expect(server.read("sliced").trim().split("\n").sort()).toEqual(["web-west-1", "web-west-2"]);
});

test("a large graph draws only the cards in view, and finds the others", async ({ server, visit }) => {
  const chain = Array.from({ length: 200 }, (_, number) =>
    step(`n${number}`, { if_extra_var: "unset", success_nodes: number < 199 ? [`n${number + 1}`] : [] }),
  );
  server.define("Large", chain);
  const { job } = await server.ended(await server.launch("Large"));
  const page = await visit("admin", "/");
  await page.addInitScript(() => {
    const note = () => document.querySelector("[data-node=n150]") && sessionStorage.setItem("drawn", "n150");
    new MutationObserver(note).observe(document, { childList: true, subtree: true });
  });
  const drawn = () => page.evaluate(() => sessionStorage.getItem("drawn"));
  await page.goto(`/jobs/${job.id}`);
  await expectStates(page, { n0: "Skipped" });
  expect(await drawn()).toBeNull();
  await field(page, "Find a node").fill("n150");
  await expectStates(page, { n150: "Skipped" });
  expect(await drawn()).toBe("n150");
});

test("a dropped connection is shown, and the graph and the output catch up", async ({ server, visit }) => {
  server.define("Dropped", [
    step("held", { success_nodes: ["next"] }),
    step("next", { success_nodes: ["last"] }),
    step("last"),
  ]);
  for (const name of ["held", "last"]) server.write(`hold-${name}`);
  const id = await server.launch("Dropped");
  const page = await visit("admin", `/jobs/${id}?node=held`);
  await expect(field(page, "Output")).toContainText("Wait to be let go");
  await page.context().setOffline(true);
  await expect(page.getByRole("alert")).toContainText("Connection lost");
  server.remove("hold-held");
  const { nodes } = await server.until(id, ({ nodes }) => nodes[2]?.status === "running");
  await expectStates(page, { next: "Not started" });

  await page.context().setOffline(false);
  await expectStates(page, { held: "Successful", next: "Successful", last: "Running" });
  await expect(page.getByRole("alert")).toHaveCount(0);
  const whole = await (await page.request.get(`/api/v1/jobs/${nodes[0]?.job}/output.txt`)).text();
  await expect(page.locator("samp")).toHaveText(whole.replace(/\n$/, "").split("\n"));
  server.remove("hold-last");
  await expect(field(page, "Job status")).toHaveText("Successful");
});

test("an approval outlives a restart of the server, and is answered by keyboard on a phone", async ({
  server,
  visit,
}) => {
  server.define("Gate", [{ identifier: "gate", approval_node: { name: "Open?" } }], {
    approval: { roles: ["approvers"] },
  });
  const id = await server.launch("Gate");
  const page = await visit("omar", "/approvals");
  await page.setViewportSize({ width: 360, height: 640 });
  await expect(button(page, "Deny")).toBeInViewport({ ratio: 1 });
  await server.stop();
  await expect(page.getByRole("alert")).toContainText("Connection lost");
  await server.start();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await field(page, "Comment").pressSequentially("Not today");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  expect((await server.ended(id)).job.status).toBe("failed");
  await tab(page, "Decided").click();
  await expect(page.getByRole("article", { name: "Open?" })).toContainText(/Denied by omar.*Not today/);
});

test("a long playbook opens at its first failure, is searched, and shows hosts by task", async ({ server, visit }) => {
  const talk = (from: number) => ({ debug: { msg: `{{ range(${from}, ${from + 2000}) | list }}` } });
  const tasks = [
    talk(10_000),
    { name: "Break", fail: { msg: "it broke" }, when: "inventory_hostname == 'web-east-2'" },
    talk(20_000),
  ];
  server.write("long.yml", JSON.stringify([{ hosts: "east", gather_facts: false, tasks }]));
  server.define("Long", [{ identifier: "long", unified_job_template: "long.yml" }]);
  const { nodes } = await server.ended(await server.launch("Long"));
  const page = await visit("admin", `/jobs/${nodes[0]?.job}`);
  await expect(page.getByText("fatal: [web-east-2]")).toBeInViewport();
  await expect(page.getByText("fatal: [web-east-2]")).toHaveCSS("color", "rgb(187, 32, 32)");
  await field(page, "Search output").fill("21999");
  await expect(page.locator("mark")).toBeInViewport();
  await expect(page.getByText("1 of 1")).toBeVisible();
  await tab(page, "Hosts by task").click();
  await expect(page.getByRole("row", { name: /Break/ }).getByRole("cell")).toHaveText(["failed", "skipped"]);
  await page.getByRole("link", { name: "skipped" }).click();
  await expect(page.getByText("skipping: [web-east-1]")).toBeInViewport();
});

test("a nested node opens its own graph by keyboard, and HTML stays text throughout", async ({ server, visit }) => {
  const html = "<img src=x onerror=alert(1)>";
  server.define("Inner", [step(html, { extra_data: { step: "inner", say: html } })]);
  server.define(html, [{ identifier: "inner", unified_job_template: "Inner" }]);
  const { job } = await server.ended(await server.launch(html));
  const page = await visit("admin", `/jobs/${job.id}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(html);
  await expectStates(page, { inner: "Successful" });
  await tab(page, "Graph").press("Tab");
  await page.keyboard.press("Enter");
  await node(page, html).press("Enter");
  await expect(field(page, "Output")).toContainText(html);
  await tab(page, "Graph").press("ArrowRight");
  await expect(field(page, "Output")).toContainText(`WORKFLOW NODE [${html}] (successful)`);
  await expect(page.locator("main img")).toHaveCount(0);
});
