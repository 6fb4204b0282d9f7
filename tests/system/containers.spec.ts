// Tests entries that have an `image`, using Podman.

import { execFileSync } from "node:child_process";
import { randomInt, randomUUID } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { compile, expect, hopper, kill, program, release, root, type SystemFarm, test } from "./support/farm";
import { containers, cudaImage, podman, podmanVariables } from "./support/podman";
import { commandLines } from "./support/shell";

/** Starts a worker that has one fake GPU and no toolkit, and runs its jobs in Podman. */
function startWorker(farm: SystemFarm, flags: string[] = [], variables = {}) {
  const engine = ["--containers", "podman", `--container-arg=--env=FAKE_GPUS=${hopper}`];
  return farm.launchWorker("worker", ["--no-search", "--slots", "2", ...engine, ...flags], {
    ...podmanVariables,
    FAKE_GPUS: hopper,
    ...variables,
  });
}

function submit(farm: SystemFarm, keys: string, image = cudaImage(), cuda = release) {
  return farm.submitMatrix(`cuda: ${cuda}\nimage: "${image}"\narchs: "9.0"\n${keys}`);
}

/**
 * Starts a build that sleeps for ten minutes. Its command line is unique, so its process can be identified.
 */
async function startSleeper(farm: SystemFarm, keys = "", script = "", timeout = "1h") {
  const before = containers("--all");
  const command = `sleep 600.${randomInt(1e9)}`;
  const run = submit(farm, `${keys}\nbuild: {run: '${script} ${command} & wait', timeout: ${timeout}}`);
  const isAlive = () => commandLines().includes(command);
  await expect.poll(isAlive).toBe(true);
  const [container] = containers().filter((name) => !before.includes(name));
  expect(container).toMatch(/^gpumatrix-/);
  return { run, isAlive, container, command };
}

/**
 * Builds the fake driver inside `image`, and returns its folder. Unlike NVIDIA's driver, the fake loads on an
 * old system only if it was built there. The old compiler lacks C++23, so a macro replaces `contains`.
 */
function buildFakeDriverIn(image: string, farm: SystemFarm) {
  const script = `g++ -std=c++17 '-Dcontains(text)=find(text) != std::string::npos' -shared -fPIC -o libcuda.so.1 /source/*.cpp
ln -s libcuda.so.1 libnvidia-ml.so.1`;
  const volumes = [`--volume=${root}/tests/fake_driver:/source:ro`, `--volume=${farm.shared}:/driver`];
  podman("run", "--rm", ...volumes, "--workdir=/driver", image, "sh", "-ec", script);
  return farm.shared;
}

test.afterEach(() => podman("rm", "--all", "--force", "--time=0"));

test("reproduce runs a job in its image, or opens a shell there", ({ farm }) => {
  submit(farm, "build: {run: grep CODENAME /etc/os-release}", cudaImage("bullseye"));
  const command = `${program} reproduce 1 --no-search --containers podman`;
  const run = (line: string) =>
    execFileSync("sh", ["-c", line], { env: { ...farm.environment, ...podmanVariables }, encoding: "utf8" });
  expect(run(command)).toContain("=bullseye");
  expect(run(`echo 'bash ../script' | ${command} --shell`)).toContain("=bullseye");
  const inputScript = `until test -e ${farm.shared}/ended; do echo 'tty; bash ../script; exit'; sleep 1; done`;
  const onTerminal = run(
    `(${inputScript}) | script -qec '${command} --shell; touch ${farm.shared}/ended' /dev/null`,
  );
  expect(onTerminal).toMatch(/\[job 1\] source.*\/dev\/pts\/.*=bullseye/s);
  expect(containers("--all")).toEqual([]);
});

for (const suite of ["bookworm", "bullseye"]) {
  test(`an entry is built, pruned, audited and tested in an image of ${suite}`, async ({ farm }) => {
    const image = cudaImage(suite);
    const id = `sha256:${podman("image", "inspect", "--format={{.Id}}", image)}`;
    await startWorker(farm, [], { LD_LIBRARY_PATH: buildFakeDriverIn(image, farm) });
    const keys = `pools: [hopper]
prune: [{libraries: [libcurand_static.a], keep: [sm_90]}]
build:
  run: |
    grep CODENAME /etc/os-release; pwd
    echo '#include <dlfcn.h>
    int main() {
      void* driver = dlopen("libcuda.so.1", RTLD_NOW);
      int count = 0;
      return !driver || ((int (*)(int*))dlsym(driver, "cuDeviceGetCount"))(&count) || count != 1;
    }' > count.cu
    nvcc $NVCC_GENCODE kernel.cu count.cu -o count -ldl
  artifacts: [count]
test: {run: 'grep CODENAME /etc/os-release; ./count; echo "gpus: $CUDA_VISIBLE_DEVICES"'}`;
    const [build, cell] = await farm.expectPassed(submit(farm, keys, image));
    expect(build.attempt).toMatchObject({ image: id, audited: true });
    expect((await farm.get(`jobs/${build.id}/kernels`)).items).toHaveLength(1);
    expect(JSON.stringify(build.attempt?.pruned)).toContain("libcurand_static.a");
    expect(await farm.log(build)).toContain(`=${suite}\n/gpumatrix-job`);
    expect(cell.attempt).toMatchObject({ image: id });
    expect(await farm.log(cell)).toContain(`=${suite}\ngpus: GPU-01`);
    await expect.poll(() => containers("--all")).toEqual([]);
  });
}

test("a test is traced in an image with an older glibc, even if it sets LD_LIBRARY_PATH", async ({
  farm,
}) => {
  const image = cudaImage("bullseye");
  await startWorker(farm, [], { LD_LIBRARY_PATH: buildFakeDriverIn(image, farm) });
  copyFileSync(join(root, "tests/support/launch.cpp"), join(farm.project, "launch.cpp"));
  const keys = `strict: true
pools: [hopper]
env: {LD_LIBRARY_PATH: /nowhere}
build: {run: nvcc $NVCC_GENCODE -std=c++17 kernel.cu launch.cpp -o launch -ldl, artifacts: [launch]}
test: {run: "./launch blur fork:2", launches: [blur, child]}`;
  const [, cell] = await farm.expectPassed(submit(farm, keys, image));
  expect(cell.attempt).toMatchObject({ gpu_work: { launches: 2001, kernels: 2 } });
});

// Under cgroup v1, a frozen process survives SIGKILL, just like a process that is blocked in the driver.
test("a process that cannot be killed is reported, and the job still ends", async ({ farm }) => {
  const freezer = "/sys/fs/cgroup/freezer";
  test.skip(!existsSync(freezer), "this machine has no cgroup v1 freezer");
  await startWorker(farm);
  const { run, command } = await startSleeper(farm, "", "", "10s");
  const group = join(freezer, `gpumatrix-test-${randomUUID()}`);
  mkdirSync(group);
  try {
    writeFileSync(join(group, "cgroup.procs"), execFileSync("pgrep", ["-xf", command]));
    writeFileSync(join(group, "freezer.state"), "FROZEN");
    const [build] = await farm.waitForJobs(run);
    expect(build).toMatchObject({ state: "failed", reason: "timeout", attempt: { stuck: true } });
  } finally {
    writeFileSync(join(group, "freezer.state"), "THAWED");
    await expect(() => rmdirSync(group)).toPass();
  }
});

// Podman also exits with 125 when it fails itself, so a script's 125 must not be mistaken for that.
for (const code of [7, 125]) {
  test(`a script that exits with ${code} fails the job with that exit code`, async ({ farm }) => {
    await startWorker(farm);
    const [build] = await farm.waitForJobs(
      submit(farm, `build: {run: 'echo "said $((6 * 7))" >&2; exit ${code}'}`),
    );
    expect(build).toMatchObject({ state: "failed", reason: "exit_code", attempt: { exit_code: code } });
    expect(await farm.log(build)).toContain("said 42");
  });
}

test("a job's timeout removes its container", async ({ farm }) => {
  await startWorker(farm);
  const [build] = await farm.waitForJobs(submit(farm, "build: {run: sleep 600, timeout: 5s}"));
  expect(build).toMatchObject({ state: "failed", reason: "timeout" });
  await expect.poll(() => containers("--all")).toEqual([]);
});

test("a secret is masked, and is neither on a command line nor in the container's settings", async ({
  farm,
}) => {
  const secret = randomUUID();
  await startWorker(farm, ["--secret", "KEY"], { KEY: secret });
  const { run, container } = await startSleeper(farm, "secrets: [KEY]", 'echo "key: $KEY.";');
  const [build] = await farm.jobs(run);
  await expect.poll(() => farm.log(build)).toContain("key: ***.");
  expect(commandLines().filter((line) => line.includes(secret))).toEqual([]);
  expect(podman("inspect", container)).not.toContain(secret);
});

test("an image with a different CUDA version fails the build", async ({ farm }) => {
  await startWorker(farm);
  const other = release === "12.4" ? "12.6" : "12.4";
  const [build] = await farm.waitForJobs(submit(farm, `build: ${compile}`, cudaImage(), other));
  expect(build).toMatchObject({ state: "failed", reason: "image", detail: expect.stringContaining(release) });
});

test("an image that cannot be pulled makes the job errored instead of failed", async ({ farm }) => {
  const registry = createServer((socket) =>
    socket.on("error", () => {}).end("HTTP/1.0 404 Not Found\r\n\r\n"),
  );
  await once(registry.listen(0, "127.0.0.1").unref(), "listening");
  const image = `127.0.0.1:${(registry.address() as AddressInfo).port}/missing:1`;
  await startWorker(farm);
  const [build] = await farm.waitForJobs(submit(farm, `build: ${compile}`, image));
  registry.close();
  expect(build).toMatchObject({ state: "errored", detail: expect.stringContaining(image) });
});

test("cancelling a run removes its container and no other", async ({ farm }) => {
  podman("run", "--detach", "--name=gpumatrix-unrelated", cudaImage(), "sleep", "600");
  await startWorker(farm);
  const cancelled = await startSleeper(farm);
  const other = await startSleeper(farm);
  farm.run("cancel", cancelled.run);
  await expect.poll(() => containers("--all")).not.toContain(cancelled.container);
  expect([cancelled.isAlive(), other.isAlive()]).toEqual([false, true]);
  expect(containers().sort()).toEqual([other.container, "gpumatrix-unrelated"].sort());
});

test("killing a worker kills its job, and the next worker removes the leftover container", async ({
  farm,
}) => {
  podman("run", "--detach", "--name=gpumatrix-unrelated", cudaImage(), "sleep", "600");
  const worker = await startWorker(farm);
  const { run, isAlive } = await startSleeper(farm, "", "setsid");
  await kill(worker);
  await expect.poll(isAlive).toBe(false);
  farm.run("cancel", run);
  await startWorker(farm);
  await expect.poll(() => containers("--all")).toEqual(["gpumatrix-unrelated"]);
});

test("a job has a user name, no thread limit and no inherited proxy, and works with --ipc=host", async ({
  farm,
}) => {
  await startWorker(farm, ["--container-arg=--ipc=host"], { https_proxy: "http://me:secret@127.0.0.1:9" });
  const script = 'echo "user=$USER proxy=$https_proxy"; cat /sys/fs/cgroup/{,pids/}pids.max || true';
  const [build] = await farm.expectPassed(submit(farm, `build: {run: '${script}'}`));
  const log = await farm.log(build);
  expect(log).toContain("user=gpumatrix proxy=\n");
  expect(log).not.toContain("2048");
});

test("the engine enforces a job's limits, and the attempt records what it used", async ({ farm }) => {
  await startWorker(farm, ["--job-processes", "50"]);
  const hog = "dd if=/dev/zero of=/dev/null bs=300M count=1";
  const runBuild = async (keys: string) => (await farm.waitForJobs(submit(farm, `build: {${keys}}`)))[0];

  const passed = await runBuild(`memory: 500M, cpus: 1, run: ${hog}`);
  expect(passed.state, passed.detail).toBe("passed");
  expect(passed.attempt?.peak_memory_bytes).toBeGreaterThan(300e6);
  expect(passed.attempt?.peak_memory_bytes).toBeLessThan(500e6);
  for (const script of [`${hog} || true`, "head -c 300M /dev/zero >/dev/shm/file"]) {
    expect(await runBuild(`memory: 200M, run: ${script}`)).toMatchObject({
      state: "failed",
      reason: "memory",
      detail: expect.stringContaining("memory limit of 200.0 MB"),
    });
  }
  const forks = await runBuild("run: sh -c 'for i in $(seq 60); do sleep 60 & done'");
  expect(forks.detail).toContain("the worker allows 50");
});
