// Tests toolkits that a worker installs from conda-forge.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile, expect, kill, program, type SystemFarm, test } from "./support/farm";
import { findProgram, run } from "./support/shell";

const micromamba = findProgram("micromamba");
test.skip(!micromamba, "micromamba is not on PATH");

/**
 * Creates a wrapper for micromamba that logs each call, runs the real program, and then runs the shell code
 * `afterwards`. Returns the flags and variables that make a worker use it, and a function that lists the CUDA
 * versions of the installations so far.
 */
function setUpProvisioning(farm: SystemFarm, afterwards = "") {
  const bin = join(farm.folder, "bin");
  const calls = join(farm.folder, "calls");
  const folder = join(farm.folder, "toolkits");
  mkdirSync(bin, { recursive: true });
  writeFileSync(calls, "", { flag: "a" });
  const script = `#!/bin/sh -e\necho "$*" >> '${calls}'\n'${micromamba}' "$@"\n${afterwards}\n`;
  writeFileSync(join(bin, "micromamba"), script, { mode: 0o755 });
  return {
    flags: ["--no-search", "--slots", "3", "--provision", "conda", "--provision-dir", folder],
    variables: { PATH: `${bin}:${process.env.PATH}` },
    installed: () =>
      [...readFileSync(calls, "utf8").matchAll(/cuda-version=+(\d+\.\d+)/g)].map((match) => match[1]).sort(),
  };
}

const matrix = `archs: 8.0 9.0
prune: [{artifacts: [kernel.o], keep: [sm_90]}]
build: ${compile}
matrix: [{cuda: [12.4, 12.6], vars: {copy: [a, b, c]}}]`;

test("each release is installed once, and a second run installs nothing", ({ farm }) => {
  const { flags, variables, installed } = setUpProvisioning(farm);
  writeFileSync(join(farm.project, "gpumatrix.yaml"), matrix);
  for (let round = 0; round < 2; ++round) {
    const options = { cwd: farm.project, env: { ...process.env, ...variables } };
    const result = JSON.parse(run([program, "run", "--no-gpu", "--no-cache", "--json", ...flags], options));
    expect(result.jobs).toMatchObject(Array(6).fill({ state: "passed" }));
    expect(installed()).toEqual(["12.4", "12.6"]);
  }
});

test("two workers that share a toolkit folder install a release only once", async ({ farm }) => {
  const { flags, variables, installed } = setUpProvisioning(farm);
  await Promise.all(["one", "two"].map((name) => farm.launchWorker(name, flags, variables)));
  const jobs = await farm.expectPassed(
    farm.submitMatrix(`build: ${compile}\nmatrix: [{cuda: 12.4, vars: {copy: [a, b, c, d]}}]`),
  );
  expect(new Set(jobs.map((job) => job.attempt?.worker))).toEqual(new Set(["one", "two"]));
  expect(installed()).toEqual(["12.4"]);
});

test("a sanitizer job installs compute-sanitizer, without a toolkit", ({ farm }) => {
  const { flags, variables, installed } = setUpProvisioning(farm);
  const sanitized =
    "cuda: none\nbuild: none\ntest: {run: 'true', pools: [hopper], sanitize: memcheck, allow_failure: true}";
  writeFileSync(join(farm.project, "gpumatrix.yaml"), sanitized);
  const env = { ...farm.environment, ...variables, FAKE_GPUS: "NVIDIA H100 80GB HBM3/90/85" };
  const result = JSON.parse(run([program, "run", "--json", ...flags], { cwd: farm.project, env }));
  // The real tool has run, and has found that the script does not use CUDA.
  expect(result.jobs[1].detail).toContain("the sanitizer checked nothing");
  expect(installed()).toEqual([]);
});

test("an interrupted installation is repeated", async ({ farm }) => {
  const halfWay = join(farm.folder, "half-way");
  // The first installation hangs with ptxas deleted, which leaves an nvcc that starts but cannot compile.
  const { flags, variables, installed } = setUpProvisioning(
    farm,
    `[ -e '${halfWay}' ] || { find '${farm.folder}/toolkits' -name ptxas -delete; touch '${halfWay}'; sleep 600; }`,
  );
  const submit = () => farm.submitMatrix(`cuda: 12.4\nbuild: ${compile}`);
  const worker = await farm.launchWorker("one", flags, variables);
  const first = submit();
  await expect.poll(() => existsSync(halfWay), { timeout: 600_000 }).toBe(true);
  await kill(worker);
  farm.run("cancel", first);

  await farm.launchWorker("two", flags, variables);
  await farm.expectPassed(submit());
  expect(installed()).toEqual(["12.4", "12.4"]);
});
