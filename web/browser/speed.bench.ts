/** Prints the figures of docs/web.md. Run it with `npm run bench`. */

import type { Page } from "@playwright/test";
import { expect, expectStates, step, test } from "./support/fixtures";

const RUNS = 5;

function report(what: string, figures: number[], unit = "ms") {
  const sorted = figures.toSorted((one, other) => one - other).map(Math.round);
  console.log(`${what}: median ${sorted[sorted.length >> 1]} ${unit}, worst ${sorted.at(-1)} ${unit}`);
}

/** The time of the frame after the one in which the selector first matches. */
const painted = (page: Page, selector: string) =>
  page.evaluate(async (selector) => {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return { sinceLoad: performance.now(), at: Date.now() };
  }, selector);

async function measureOpening(page: Page, what: string, path: string, selector: string) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    await page.goto(path, { waitUntil: "commit" });
    times.push((await painted(page, selector)).sinceLoad);
  }
  report(`${what}, open`, times);
}

async function measureFrames(page: Page, what: string, move: () => Promise<unknown>) {
  const gaps = page.evaluate(async () => {
    const times: number[] = [];
    while (times.length < 120) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, index) => time - (times[index] ?? 0));
  });
  await move();
  report(`${what}, frame`, await gaps);
}

test("bytes of a first page", async ({ server, visit }) => {
  server.define("One", [step("one")]);
  const { job } = await server.ended(await server.launch("One"));
  for (const [path, selector] of [
    ["/", ".tile"],
    [`/launch/${await server.template("One")}`, ".node"],
    [`/jobs/${job.id}`, ".node"],
  ] as const) {
    const page = await visit("admin", path);
    await painted(page, selector);
    const sizes = await page.evaluate(() =>
      performance.getEntries().map((entry) => (entry as PerformanceResourceTiming).transferSize ?? 0),
    );
    console.log(`${path}: ${Math.round(sizes.reduce((sum, size) => sum + size) / 1000)} kB`);
  }
});

const SHAPES: Record<string, (number: number) => number[]> = {
  chain: (number) => [number + 1],
  "chain whose every step also leads to the last": (number) => (number < 499 ? [number + 1, 499] : []),
  "fan-out": (number) => (number ? [] : Array.from({ length: 499 }, (_, index) => index + 1)),
  "25 layers of 20, two links each": (number) => [number + 20, number - (number % 20) + 20 + ((number * 7 + 3) % 20)],
};

for (const [shape, childrenOf] of Object.entries(SHAPES)) {
  test(`a graph of 500 nodes: ${shape}`, async ({ server, visit }) => {
    const nodes = Array.from({ length: 500 }, (_, number) => ({
      identifier: `n${number}`,
      unified_job_template: "playbooks/build.yml",
      if_extra_var: "unset", // A skipped node is drawn like any other, and the run takes no time.
      success_nodes: [...new Set(childrenOf(number))].filter((child) => child < 500).map((child) => `n${child}`),
    }));
    server.define(shape, nodes);
    const { job } = await server.ended(await server.launch(shape));
    const page = await visit("admin", "/");
    await measureOpening(page, shape, `/jobs/${job.id}`, ".node");
    await page.mouse.move(60, 300);
    await page.mouse.down();
    await measureFrames(page, shape, () => page.mouse.move(1400, 850, { steps: 120 }));
  });
}

test("an output of 100,000 lines", async ({ server, visit }) => {
  const tasks = [
    {
      debug: {
        msg: "{{ range(100000) | map('string') | map('regex_replace', '$', ' is one line of a long output') }}",
      },
    },
  ];
  server.write("long.yml", JSON.stringify([{ hosts: "builder", gather_facts: false, tasks }]));
  server.define("Long", [{ identifier: "long", unified_job_template: "long.yml" }]);
  const { job, nodes } = await server.ended(await server.launch("Long"));
  expect(job.status).toBe("successful");
  const page = await visit("admin", "/");
  await measureOpening(page, "output", `/jobs/${nodes[0]?.job}`, "samp");
  await page.mouse.move(700, 500);
  await measureFrames(page, "output", async () => {
    for (let turn = 0; turn < 100; turn++) await page.mouse.wheel(0, 200);
  });
});

test("a node's change", async ({ server, visit }) => {
  const names = Array.from({ length: 9 }, (_, number) => `s${number}`);
  server.define(
    "Steps",
    names.map((name, number) => step(name, { success_nodes: names.slice(number + 1, number + 2) })),
  );
  for (const name of names) server.write(`hold-${name}`);
  const id = await server.launch("Steps");
  const page = await visit("admin", `/jobs/${id}`);
  const delays = [];
  for (const [number, name] of names.entries()) {
    await expectStates(page, { [name]: "Running" });
    const shown = painted(page, `[data-node=${name}][data-state=successful]`);
    server.remove(`hold-${name}`);
    const { at } = await shown;
    const child = (await server.until(id, () => true)).nodes[number]?.job ?? 0;
    delays.push(at - Date.parse((await server.ended(child)).job.finished ?? ""));
  }
  report("from a job's end to its node's new colour", delays);
});
