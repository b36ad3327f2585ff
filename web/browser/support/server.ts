/** A real `onward serve` in a scratch folder. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { JobDetail, Schemas } from "../../src/api/types";

export const ROOT = join(import.meta.dirname, "../../..");
export const PASSWORD = "correct horse battery";

const ONWARD = join(ROOT, ".venv/bin/onward");
const USERS = { dana: ["designer", "operators"], omar: ["approvers", "operators"], vera: [] };

export class Server {
  readonly scratch = mkdtempSync(join(tmpdir(), "onward-browser-"));
  readonly project = join(this.scratch, "shop");
  url = "";
  setupLink = "";
  #process?: ChildProcess;
  #options = {
    cwd: this.project,
    env: {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(ONWARD|ANSIBLE)_|COLOR$/.test(name))),
      ONWARD_HOME: join(this.scratch, "home"),
      ONWARD_KEY_FILE: join(this.scratch, "key"),
      HOME: this.scratch,
    },
  };

  constructor() {
    mkdirSync(this.project);
  }

  /** Comes back on the same port after a stop. */
  async start() {
    const port = this.url ? new URL(this.url).port : "0";
    const child = spawn(ONWARD, ["serve", "--port", port, "--drain", "0"], this.#options);
    this.#process = child;
    let said = "";
    await new Promise<void>((resolve, reject) => {
      child.stderr.on("data", (text) => {
        said += text;
      });
      child.stdout.on("data", (text) => {
        said += text;
        if (/ at http\S+\n/.test(said)) resolve();
      });
      child.on("exit", () => reject(new Error(`The server ended:\n${said}`)));
    });
    this.url = / at (http\S+)/.exec(said)?.[1] ?? "";
    this.setupLink = /http\S+setup#\S+/.exec(said)?.[0] ?? "";
  }

  async stop() {
    if (this.#process?.kill()) await once(this.#process, "exit");
  }

  async destroy() {
    await this.stop();
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Adds the sample project and its users. */
  async furnish() {
    cpSync(join(import.meta.dirname, "../project"), this.project, { recursive: true });
    await this.ask("POST", "setup", { token: this.setupLink.split("#")[1], password: PASSWORD });
    for (const [username, roles] of Object.entries(USERS))
      await this.ask("POST", "users", { username, roles, password: PASSWORD });
  }

  async ask<T>(method: string, path: string, body?: unknown, user = "admin"): Promise<T> {
    const response = await fetch(`${this.url}/api/v1/${path}`, {
      method,
      headers: { "Content-Type": "application/json", Authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}` },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  async template(name: string) {
    return (await this.ask<Schemas["Template"][]>("GET", "templates")).find((each) => each.name === name)?.id;
  }

  async launch(name: string, extra_vars = {}, user = "admin") {
    return (
      await this.ask<Schemas["Launched"]>("POST", `templates/${await this.template(name)}/launch`, { extra_vars }, user)
    ).job.id;
  }

  async until(id: number, isThere: (detail: JobDetail) => unknown): Promise<JobDetail> {
    for (;;) {
      const detail = await this.ask<JobDetail>("GET", `jobs/${id}`);
      if (isThere(detail)) return detail;
      if (detail.job.finished) throw new Error(`The job ended too soon: ${JSON.stringify(detail)}`);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }

  ended = (id: number) => this.until(id, ({ job }) => job.finished);

  waiting = async (id: number) =>
    (await this.until(id, ({ job }) => job.waiting_approvals.length)).job.waiting_approvals[0];

  run = (program: string, ...words: string[]) =>
    promisify(execFile)(program === "onward" ? ONWARD : program, words, this.#options);

  read = (path: string) => readFileSync(join(this.project, path), "utf8");

  write(path: string, text: string | Buffer = "") {
    mkdirSync(dirname(join(this.project, path)), { recursive: true });
    writeFileSync(join(this.project, path), text);
  }

  remove = (path: string) => rmSync(join(this.project, path), { force: true });

  /** Writes a workflow of nodes in the simplified shape. */
  define(name: string, nodes: object[], more = {}) {
    const workflow = { name, inventory: "production", simplified_workflow_nodes: nodes, ...more };
    this.write(
      `workflows/${name.replace(/\W/g, "")}.json`,
      JSON.stringify({ controller_workflows: [workflow] }, null, 2),
    );
  }
}
