import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "yaml";
import { expect, program, root } from "../web/farm";
import { execute, read, test, matrixTestedOn } from "./support";

const github: { run?: string }[] = parse(read("examples/ci/github.yml")).jobs.gpumatrix.steps;
const gitlab = parse(read("examples/ci/gitlab-ci.yml")).gpumatrix;

test("actionlint accepts the GitHub workflows", () => {
  test.skip(
    execute("bash", ["-c", "type -P actionlint"]).status !== 0,
    "actionlint is not on PATH; scripts/test installs it if micromamba, mamba or conda is available",
  );
  expect(
    execute("actionlint", ["examples/ci/github.yml", "examples/ci/github-forks.yml"], { cwd: root }),
  ).toEqual({
    status: 0,
    stdout: "",
    stderr: "",
  });
});

test("both CI files use only flags that the program has", () => {
  for (const lines of [github.map(({ run }) => run ?? ""), gitlab.script]) {
    const calls = [...lines.join("\n").matchAll(/^(?:exec )?gpumatrix (\w+)(.*)/gm)];
    expect(calls.map(([, command]) => command)).toEqual(["check", "submit"]);
    for (const [, command, args] of calls) {
      const known = execute(program, [command, "--help"]).stdout.match(/--[\w-]+/g);
      expect(known).toEqual(expect.arrayContaining(args.match(/--[\w-]+/g) ?? []));
    }
  }
});

test("the GitLab job fails when its run fails, and writes the reports that it declares", async ({ farm }) => {
  await farm.startWorker("box");
  farm.writeMatrix(matrixTestedOn("hopper", "ada"));
  const job = execute(
    "bash",
    ["-eo", "pipefail", "-c", [...gitlab.before_script, ...gitlab.script].join("\n")],
    {
      cwd: farm.project,
      env: { ...farm.environment, GPUMATRIX_URL: pathToFileURL(program).href, TMPDIR: farm.folder },
    },
  );
  expect(job.status, job.stderr).toBe(1);

  const report = (kind: string) => readFileSync(join(farm.project, gitlab.artifacts.reports[kind]), "utf8");
  expect(report("junit")).toContain("<failure");
  expect(JSON.parse(report("codequality"))).toContainEqual(
    expect.objectContaining({
      description: expect.stringContaining("ada"),
      check_name: expect.any(String),
      fingerprint: expect.any(String),
      severity: expect.stringMatching(/^(info|minor|major|critical|blocker)$/),
      location: { path: "gpumatrix.yaml", lines: { begin: expect.any(Number) } },
    }),
  );
});

test("the workflow for forks tests the fork's commit with our matrix, as an untrusted run", async ({
  farm,
}) => {
  await farm.startWorker("box");
  const makeCheckout = (name: string, cwd: string, script: string) => {
    mkdirSync(cwd, { recursive: true });
    writeFileSync(join(cwd, "gpumatrix.yaml"), `project: blur\ncuda: none\nbuild: {run: ${script}}\n`);
    writeFileSync(join(cwd, "origin.txt"), `source of ${name}\n`);
    const commit =
      "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm all";
    return execute("sh", ["-c", `${commit} && git rev-parse HEAD`], { cwd }).stdout.trim();
  };
  const baseCommit = makeCheckout("base", farm.project, "cat origin.txt");
  const forkCommit = makeCheckout("fork", join(farm.project, "fork"), "echo matrix of fork");
  const pullRequest = {
    head: { label: "someone:main", repo: { full_name: "someone/blur" } },
    base: { repo: { full_name: "acme/blur" } },
  };
  writeFileSync(join(farm.folder, "event.json"), JSON.stringify({ pull_request: pullRequest }));
  const step = parse(read("examples/ci/github-forks.yml")).jobs["gpumatrix-fork"].steps.at(-1);
  const job = execute("bash", ["-ec", step.run], {
    cwd: farm.project,
    env: {
      ...farm.environment,
      PATH: `${join(root, "build")}:${process.env.PATH}`,
      GPUMATRIX_TOKEN: farm.token("submit", "--project", "blur", "--untrusted"),
      GITHUB_ACTIONS: "true",
      GITHUB_EVENT_NAME: "pull_request_target",
      GITHUB_EVENT_PATH: join(farm.folder, "event.json"),
      GITHUB_SERVER_URL: "https://github.com",
      GITHUB_REPOSITORY: "acme/blur",
      GITHUB_REF_NAME: "main",
      GITHUB_BASE_REF: "main",
      GITHUB_SHA: baseCommit,
      GITHUB_WORKSPACE: farm.project,
    },
  });
  expect(job.status, job.stderr).toBe(0);
  expect(JSON.parse(farm.run("status", "1", "--json"))).toMatchObject({
    untrusted: true,
    branch: "someone:main",
    base_branch: "main",
    matrix_path: "gpumatrix.yaml",
    repository: "github.com/acme/blur",
    source: { commit: forkCommit },
  });
  expect(farm.run("logs", "1")).toBe("source of fork");
});
