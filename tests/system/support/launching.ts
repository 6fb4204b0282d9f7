// A farm that launches its own workers, for the tests of both engines.

import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { Daemon } from "./daemon";
import { compile, expect, type Job, program, release, root, SystemFarm } from "./farm";
import { findProgram } from "./shell";

export const fakeDriver = join(root, "build/tests/fake_driver");
export const ada = "NVIDIA L4/89/24";

export function missingOf(...programs: string[]) {
  return programs.filter((name) => !findProgram(name)).join(", ");
}

interface Attempt {
  worker: string;
  state: string;
  reason: string;
  detail: string;
}

export class LaunchingFarm extends SystemFarm {
  /** Launched workers run the server's own file, which a build beside the test must not replace. */
  readonly bin = join(this.folder, "bin");
  /** Jobs must write to the shared folder. */
  readonly workerFlags = ["--expose-rw", this.shared];
  private readonly daemons: Daemon[] = [];
  private launcher?: Daemon;

  constructor(private readonly engineVariables = {}) {
    super();
    mkdirSync(this.bin);
    copyFileSync(program, join(this.bin, "gpumatrix"));
  }

  private background(name: string, command: string[], variables = {}) {
    const log = join(this.folder, `${name}-${this.daemons.length}.log`);
    const daemon = new Daemon(command, log, { ...this.environment, ...variables }, this.project);
    this.daemons.push(daemon);
    return daemon;
  }

  /** Starts the server, or kills it and starts it again. `wrapper` goes before its command. */
  async serve(pools: object[], variables = {}, wrapper: string[] = []) {
    await this.killServer();
    const config = join(this.folder, "config.yaml");
    writeFileSync(config, stringify({ pools }));
    const flags = ["--data", join(this.folder, "data"), "--listen", this.url, "--config", config];
    const server = this.background("server", [...wrapper, join(this.bin, "gpumatrix"), "server", ...flags], {
      ...this.engineVariables,
      ...variables,
    });
    this.launcher = server;
    const address = () => /listening on (\S+)\n/.exec(server.output)?.[1];
    await server.until(address);
    this.url = address() ?? "";
  }

  override async killServer() {
    await this.launcher?.stop();
  }

  /** All that the servers and clients have said. */
  get output() {
    return this.daemons.map((daemon) => daemon.output).join("\n");
  }

  /** The names of all the launches that were ever begun. */
  launches() {
    return [...this.output.matchAll(/launching (\S+) on /g)].map((match) => match[1]);
  }

  /** Waits for a second launch, which must come a pause after the first. A slow machine only lengthens that. */
  async expectPauses() {
    await expect.poll(() => this.launches().length).toBeGreaterThan(1);
    const [first, second] = [...this.output.matchAll(/^(\S+ \S+) info: launching /gm)];
    expect(Date.parse(second[1]) - Date.parse(first[1])).toBeGreaterThanOrEqual(5000);
  }

  /** Builds that note their start, and end once the test signals `go`. */
  heldBuilds(count = 1) {
    const copies = Array.from({ length: count }, (_, at) => at);
    const script = "echo $GPUMATRIX_JOB >> $SHARED/starts; until [ -e $SHARED/go ]; do sleep 0.1; done";
    this.signal("starts");
    return this.submit(`build: {run: '${script}'}\nmatrix: [{vars: {copy: [${copies}]}}]`);
  }

  /** The job of each start of a held build. */
  starts() {
    return readFileSync(join(this.shared, "starts"), "utf8").split("\n").filter(Boolean);
  }

  /** Starts `submit --wait` on a build that does nothing. */
  async submitAndWait(cuda = release) {
    writeFileSync(join(this.project, "gpumatrix.yaml"), `cuda: ${cuda}\nbuild: {run: "true"}\n`);
    const client = this.background("submit", [program, "submit", "--wait"]);
    await client.until(async () => (await this.get("runs")).items.length);
    return { client, run: String((await this.get("runs")).items[0].id) };
  }

  async attempts(job: Job): Promise<Attempt[]> {
    return (await this.get(`jobs/${job.id}`)).attempts;
  }

  async pools(): Promise<{ pool: string; starting: number; running: number; note: string }[]> {
    return (await this.get("pools")).launchers;
  }

  /** Waits for the run's last job to give these words as its reason to wait. */
  async expectDetail(run: string, words: RegExp) {
    await expect
      .poll(async () => (await this.jobs(run)).at(-1))
      .toMatchObject({ state: "queued", reason: "launch", detail: expect.stringMatching(words) });
  }

  /** Waits for these words to show in each place that a user may look. */
  async expectToldEverywhere({ run, client }: { run: string; client: Daemon }, words: RegExp) {
    await this.expectDetail(run, words);
    await expect.poll(() => client.output).toMatch(words);
    await expect.poll(() => this.run("workers")).toMatch(words);
    await expect.poll(async () => (await this.pools())[0].note).toMatch(words);
  }

  /** Builds, and tests on one Ada and on the pool `pair` of Hoppers. No launch is left afterwards. */
  async expectPlacedByGpu() {
    const jobs = await this.expectPassed(
      this.submit(`archs: 8.9 9.0\npools: [ada, pair]\nbuild: ${compile}\ntest: {run: test -s kernel.o}`),
    );
    expect(jobs.map((job) => job.attempt)).toMatchObject([
      { audited: true, gpus: [] },
      { gpus: [{ model: "NVIDIA L4" }] },
      { gpus: [{ model: "NVIDIA H100" }, { model: "NVIDIA H100" }] },
    ]);
    await this.expectNoLaunch();
    return jobs;
  }

  async expectNoLaunch() {
    await expect
      .poll(async () => (await this.pools()).filter((pool) => pool.starting + pool.running > 0))
      .toEqual([]);
    expect((await this.get("workers")).items).toEqual([]);
  }

  /** Whether the server still takes this token from a worker. */
  async accepts(token: string) {
    const headers = { Authorization: `Bearer ${token}`, Connection: "close" };
    return (await fetch(`${this.url}/api/v1/session`, { headers })).status !== 401;
  }

  override async close() {
    await Promise.all(this.daemons.map((daemon) => daemon.stop()));
    await super.close();
  }
}
