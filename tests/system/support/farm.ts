// The test fixture of the system tests. It extends the dashboard tests' farm with custom workers and API
// access.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "@playwright/test";
import type { Job } from "../../../web/src/api/types";
import { Farm, program, toolkitFlags } from "../../web/farm";

export { expect, program, release, root, toolkitFlags } from "../../web/farm";

/** The folder of the test toolkit. */
export const toolkit = toolkitFlags[toolkitFlags.indexOf("--toolkit") + 1];
/** An H100, in the format of the fake driver's FAKE_GPUS. */
export const hopper = "NVIDIA H100/90/85";
/** A matrix's `build` value that compiles the project's kernel.cu. */
export const compile = "{run: nvcc $NVCC_GENCODE -c kernel.cu, artifacts: [kernel.o]}";

/** A farm whose workers can be started by any command, and whose runs are read through the REST API. */
export class SystemFarm extends Farm {
  private readonly launched: ChildProcess[] = [];

  constructor() {
    super();
    writeFileSync(join(this.project, "kernel.cu"), "__global__ void fill(int* out) { *out = 1; }\n");
  }

  /** Starts a worker with an arbitrary command, and resolves once the worker has registered. */
  launch([file, ...rest]: string[], variables = {}) {
    const child = spawn(file, rest, {
      // Podman leaves a file in its working folder when a container runs out of memory.
      cwd: this.folder,
      env: { ...this.environment, GPUMATRIX_TOKEN: this.token("worker"), FAKE_GPUS: "", ...variables },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.launched.push(child);
    return new Promise<ChildProcess>((resolve, reject) => {
      let output = "";
      child.on("error", reject).on("exit", () => reject(new Error(output)));
      child.stderr.on("data", (bytes) => {
        output += bytes;
        if (output.includes("joined")) {
          resolve(child);
        }
      });
    });
  }

  launchWorker(name: string, flags: string[], variables = {}) {
    return this.launch(
      [program, "worker", "--work", join(this.folder, name), "--name", name, ...flags],
      variables,
    );
  }

  private async request(route: string) {
    // Do not reuse connections: running a program can block the test for longer than an idle connection
    // lasts.
    const headers = { Authorization: `Bearer ${this.admin}`, Connection: "close" };
    const response = await fetch(`${this.url}/api/v1/${route}`, { headers });
    expect(response.status, route).toBe(200);
    return response;
  }

  async get(route: string) {
    return (await this.request(route)).json();
  }

  async log(job: Job) {
    return (await this.request(`jobs/${job.id}/log`)).text();
  }

  async jobs(run: string): Promise<Job[]> {
    return (await this.get(`runs/${run}`)).jobs;
  }

  /** Submits `matrix` with only a queue timeout added, and returns the run's id. */
  submitMatrix(matrix: string) {
    writeFileSync(join(this.project, "gpumatrix.yaml"), `queue_timeout: 5m\n${matrix}\n`);
    return this.run("submit");
  }

  /** Waits for the run to have a verdict, and returns its jobs. */
  async waitForJobs(run: string) {
    await expect
      .poll(async () => (await this.get(`runs/${run}`)).verdict, { timeout: 600_000 })
      .not.toBeNull();
    return this.jobs(run);
  }

  /** Waits for the run to end, expects every job to have passed, and returns the jobs. */
  async expectPassed(run: string) {
    const jobs = await this.waitForJobs(run);
    for (const job of jobs) {
      expect(job.state, `${job.detail}\n${job.attempt ? await this.log(job) : ""}`).toBe("passed");
    }
    return jobs;
  }

  override async close() {
    // SIGINT, unlike SIGKILL, lets a worker remove its containers.
    for (const child of this.launched) {
      if (child.kill("SIGINT")) {
        await once(child, "exit");
      }
    }
    await super.close();
  }
}

export async function kill(child: ChildProcess) {
  child.kill("SIGKILL");
  await once(child, "exit");
}

export const test = base.extend<{ farm: SystemFarm }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  farm: async ({}, use) => {
    const farm = new SystemFarm();
    await farm.startServer();
    await use(farm);
    await farm.close();
  },
});
