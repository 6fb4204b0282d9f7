import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { Validator } from "@seriousme/openapi-schema-validator";
import type { Job, Run, RunSummary } from "../../web/src/api/types";
import { expect, type Farm, launch, release } from "../web/farm";
import {
  document,
  schemaErrors,
  validateExchange,
  fieldNames,
  findOperation,
  operations,
  schemas,
} from "./openapi";
import { startRecorder } from "./recorder";
import { read, test } from "./support";

test("the document is valid OpenAPI 3.1", async () => {
  const validator = new Validator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(validator.version).toBe("3.1");

  // Check three rules that OpenAPI's JSON schema cannot express: paths are unique apart from parameter names,
  // operation ids are unique, and every path parameter is declared.
  const shapes = Object.keys(document.paths).map((path) => path.replace(/\{\w+\}/g, "{}"));
  expect([...new Set(shapes)]).toEqual(shapes);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { path, parameters } of operations) {
    const declared = parameters.filter((parameter) => parameter.in === "path");
    expect(declared.map(({ name }) => `{${name}}`)).toEqual(path.match(/\{\w+\}/g) ?? []);
  }
});

test("the document has the same routes and roles as the server's route table", () => {
  const rows = read("server/api/api.cpp").matchAll(/Route\{"(\w+)", +"([^"]+)", +Role::(\w+)/g);
  const routes = [...rows].map(
    ([, method, pattern, role]) =>
      `${method} ${pattern.startsWith("/") ? "" : "/api/v1/"}${pattern.replace("...", "")} ${role}`,
  );
  const pages = ["/healthz", "/openapi.json", "/matrix.schema.json"].map((path) => `GET ${path} anyone`);
  expect(
    operations.map(({ method, path, "x-role": role = "anyone" }) => `${method} ${path} ${role}`).sort(),
  ).toEqual([...routes, ...pages].sort());
});

// This test reads the C++ source, so it also covers types that the end-to-end test below never receives, such
// as PrunedFile.
test("the document's schemas have the same fields as the C++ messages", () => {
  const source = ["shared_fields.hpp", "client_json.cpp", "worker_json.cpp"]
    .map((file) => read(`core/protocol/${file}`))
    .join("");
  const schemaName = (type: string) => type.replace(/^Page<(\w+)>/, "$1Page").replace("View", "");
  const structs = new Map<string, string[]>();
  for (const [, type, bases, own] of source.matchAll(/DESCRIBE_STRUCT\((\S+),\s+\((.*?)\),\s+\((.*?)\)/gs)) {
    const inherited = bases.split(/,\s+/).flatMap((base) => structs.get(schemaName(base)) ?? []);
    structs.set(schemaName(type), [...inherited, ...own.split(/,\s+/)]);
  }
  for (const [name, schema] of Object.entries(schemas)) {
    if (schema.properties && name !== "Page") {
      const struct = structs.get(name === "SourceRequest" ? "Source" : name);
      expect.soft(fieldNames(schema).sort(), name).toEqual(struct?.sort());
    }
  }
});

test("the document allows extra fields in responses, but the validator reports them", () => {
  const replies = Object.entries(schemas).filter(([name]) => !name.endsWith("Request"));
  expect(JSON.stringify(replies)).not.toMatch(/Properties":false/);

  const page = { $ref: "#/components/schemas/MatrixSummaryPage" };
  const item = { name: "blur", revision: 1, created_at: "2025-01-01T00:00:00.000Z", author: "" };
  expect(schemaErrors({ items: [item], next: null }, page)).toEqual([]);
  expect(schemaErrors({ items: [{ ...item, owner: "" }], next: null }, page).join()).toContain("owner");
  expect(schemaErrors({ items: [], next: null, total: 0 }, page).join()).toContain("total");
  expect(schemaErrors({ items: [] }, page).join()).toContain("next");
});

const matrix = `
project: blur
cuda: ${release}
vars: {std: 17}
env: {MODE: fast}
pools: [hopper]
build: {run: "mkdir out && cp kernel.o out && echo built", artifacts: [out/kernel.o]}
test:
  junit: report.xml
  run: |
    ${launch} blur
    echo '<testsuite><testcase name="Edges"><failure message="wrong pixel"/></testcase></testsuite>' >report.xml`;

const pipeline = `
project: pipeline
git: {history: full}
cuda: ${release}
matrix:
  - name: lib
    archs: 9.0
    labels: [big-disk]
    supports: {gpus: [hopper]}
    build: {run: "nvcc --version && mkdir out && cp kernel.o out", artifacts: [out/kernel.o], cpus: 1, memory: 1G}
  - name: wheel
    cuda: none
    needs: [lib]
    build: {run: "echo $GPUMATRIX_TAG $MODE >blur.whl", artifacts: [blur.whl]}
    test:
      - {name: unit, run: ${launch} blur, pools: [any]}
      - {name: import, run: "echo imported >log.txt", pools: [none], outputs: [log.txt]}
  - name: lint
    build: none
    needs: [lib]
    test: {run: test -e out/kernel.o, pools: [none]}`;

/**
 * Returns a function that calls a route such as "GET runs/1", checks the status and returns the response
 * body. A path is relative to /api/v1 unless it starts with a slash.
 */
function createClient(farm: Farm) {
  return async (route: string, status = 200, body?: string | object, headers = {}) => {
    const [method, path] = route.split(" ");
    const reply = await fetch(new URL(path, `${farm.url}/api/v1/`), {
      method,
      headers: { authorization: `Bearer ${farm.admin}`, ...headers },
      body: typeof body === "string" || body instanceof Buffer ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    expect(reply.status, `${route}: ${text}`).toBe(status);
    return reply.headers.get("content-type")?.endsWith("json") ? JSON.parse(text) : text;
  };
}

type Client = ReturnType<typeof createClient>;
const anonymous = { authorization: "" };

async function callServerRoutes(call: Client, farm: Farm) {
  await call("GET /healthz", 200, undefined, anonymous);
  for (const file of ["openapi.json", "matrix.schema.json"]) {
    expect(await call(`GET /${file}`, 200, undefined, anonymous)).toEqual(JSON.parse(read(`docs/${file}`)));
  }
  await call("GET /metrics");
  const { id } = await call("POST tokens", 201, {
    role: "read",
    projects: ["blur"],
    expires_at: "2100-01-01T00:00:00Z",
  });
  await call(`DELETE tokens/${id}`, 204);
  await call("GET tokens");
  await call("GET actions");
  await call("GET projects");
  await call("GET usage");
  await call("GET usage?by=day");
  await call("GET session");
  await call("POST session");
  await call("DELETE session", 204);
  await call("GET session", 401, undefined, anonymous);
  await call("POST check", 403, matrix, { authorization: `Bearer ${farm.token("read")}` });
}

async function storeMatrix(call: Client) {
  await call("POST check", 200, `${matrix}\narchs: 9.0+PTX`);
  expect((await call("POST check", 200, "cdua: 12.4")).findings).not.toEqual([]);
  await call("PUT matrices/blur", 422, "cdua: 12.4");
  await call("PUT matrices/blur", 200, `${matrix}\ncompiler: gcc`);
  await call("PUT matrices/blur", 200, matrix);
  await call("PUT matrices/blur?base_revision=1", 409, `${matrix}\ncompiler: gcc`);
  await call("GET matrices");
  await call("GET matrices/blur?revision=1");
  await call("GET matrices/blur/check?revision=1");
  const { next } = await call("GET matrices/blur/revisions?limit=1");
  await call(`GET matrices/blur/revisions?cursor=${next}`);
  await call("GET matrices?limit=0", 400);
}

async function runUpload(call: Client, farm: Farm) {
  const archive = execFileSync("tar", ["-c", "kernel.o"], { cwd: farm.project });
  const sha256 = createHash("sha256").update(archive).digest("hex");
  const request = {
    matrix_name: "blur",
    source: { sha256, commit: "a".repeat(40) },
    branch: "main",
    tag: "v1.0.0",
    repository: "git.example/a/blur",
  };
  const key = { "idempotency-key": "first" };
  await call(`GET sources/${sha256}`, 404);
  await call("POST runs", 422, request);
  await call(`PUT sources/${sha256}`, 204, archive);
  await call(`GET sources/${sha256}`, 204);
  await call("POST runs", 400, { ...request, prioirty: 1 });
  const { id, jobs } = await call("POST runs", 201, request, key);
  await call("POST runs", 409, { ...request, no_gpu: true }, key);
  await call(`GET runs/${id}/events`);
  expect(await call(`GET runs/${id}`)).toMatchObject({
    repository: request.repository,
    tag: request.tag,
    jobs: [{ state: "passed" }, { reason: "tests" }],
  });
  for (const part of [
    "junit.xml",
    "coverage?driver=535",
    "coverage?gpu=H100",
    "causes",
    "failures",
    "changes",
    "diffs",
    "kernels",
    `sizes?entry=${jobs[0].entry}`,
    "matrix",
    "source",
  ]) {
    await call(`GET runs/${id}/${part}`);
  }
  await call("GET runs?project=blur&branch=main&verdict=failed");
  expect(await call("GET projects/blur/badge.svg?branch=main&matrix=blur")).toContain("failed");
  expect(await call("GET projects/blur/badge.svg?tier=nightly")).toContain("no runs");
  await call("GET branches?project=blur&search=ai");
  await call("GET tests?project=blur");
  await call("GET runs/999", 404);

  const [build, cell] = jobs;
  const { attempt } = await call(`GET jobs/${cell.id}`);
  await call(`GET jobs/${cell.id}/log?attempt=${attempt.id}&offset=1&tail=100&follow=true`);
  await call(`GET jobs/${cell.id}/tests?attempt=${attempt.id}`);
  await call(`GET jobs/${cell.id}/recipe`);
  expect((await call(`GET jobs/${cell.id}/kernels?attempt=${attempt.id}`)).items).toHaveLength(1);
  await call(`GET jobs/${build.id}/kernels?attempt=${attempt.id}`, 404);
  for (const part of [
    "audit",
    "kernels?status=not_launched",
    "kernel-groups?search=fill",
    "artifacts",
    "artifacts/out/kernel.o",
    "artifacts/out%2Fkernel.o",
  ]) {
    await call(`GET jobs/${build.id}/${part}`);
  }
  return id;
}

async function runGit(call: Client, farm: Farm) {
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
      cwd: farm.project,
    });
  git("init", "--quiet");
  git("add", ".");
  git("commit", "--quiet", "--no-gpg-sign", "--message", "Start");
  git("tag", "--no-sign", "v2.0.0");
  const source = { git: farm.project, ref: "HEAD" };
  const { id } = await call("POST runs", 201, { matrix, source, no_gpu: true });
  await call(`GET runs/${id}/events`);
  await call(`POST runs/${id}/retry`, 409);
}

/** Runs the pipeline from the repository that `runGit` has made, and returns the finished run. */
async function runPipeline(call: Client, farm: Farm): Promise<Run> {
  expect((await call("POST check", 200, pipeline)).entries).toMatchObject([
    { cuda: release, needs: [], tests: [], audit: true },
    {
      cuda: null,
      ptx_version: null,
      needs: [`lib-${release}-x86_64`],
      tests: ["unit", "import"],
      audit: false,
    },
    { has_build: false, audit: false },
  ]);
  const source = { git: farm.project, ref: "HEAD" };
  const { id, jobs, tag } = await call("POST runs", 201, { matrix: pipeline, source, env: { MODE: "fast" } });
  expect(tag).toBeNull();
  await call(`GET runs/${id}/events`);
  const [lib, wheel, , cpuTest] = jobs;
  const run = await call(`GET runs/${id}`);
  expect(run).toMatchObject({ ready: true, tag: "v2.0.0", env: { MODE: "fast" }, released_at: null });
  expect(run.jobs).toMatchObject([
    { needs: [] },
    { key: "wheel-x86_64", needs: [lib.id], cuda: null },
    { key: "wheel-x86_64/unit@any", needs: [wheel.id], pool_label: "any GPU", capability: null },
    { key: "wheel-x86_64/import@none", needs: [wheel.id], pool_label: "no GPU", capability: null },
    { kind: "cell", needs: [lib.id], build: null },
  ]);
  await call(`GET runs/${id}/coverage`);

  const { inputs } = await call(`GET jobs/${cpuTest.id}/recipe`);
  expect(inputs).toMatchObject([{ path: "blur.whl" }, { path: "out/kernel.o" }]);
  await call(`GET jobs/${cpuTest.id}/inputs/out/kernel.o`);
  expect(await call(`GET jobs/${cpuTest.id}/inputs/blur.whl`)).toBe("v2.0.0 fast\n");
  expect(await call(`GET jobs/${cpuTest.id}/inputs/blur.whl`, 206, undefined, { range: "bytes=7-" })).toBe(
    "fast\n",
  );
  await call(`GET jobs/${wheel.id}/inputs/blur.whl`, 404);
  expect((await call(`GET jobs/${cpuTest.id}/artifacts`)).items).toMatchObject([{ path: "log.txt" }]);
  expect(await call(`GET jobs/${cpuTest.id}/artifacts/log.txt`)).toBe("imported\n");
  return run;
}

async function retryOneJob(call: Client, { id, jobs: [lib, wheel, unit] }: Run) {
  await call(`POST runs/${id}/jobs/1/retry`, 404);
  await call("POST workers/box/drain");
  const { jobs } = await call(`POST runs/${id}/jobs/${wheel.id}/retry`);
  expect(jobs.map(({ state }: Job) => state)).toEqual(["passed", "queued", "queued", "queued", "passed"]);
  await call(`POST runs/${id}/jobs/${wheel.id}/retry`, 409);
  await call(`POST runs/${id}/jobs/${lib.id}/retry`, 409);
  await call(`GET runs/${id}/manifest`, 409);
  await call(`POST runs/${id}/release`, 409, { force: true });

  // Once it is cancelled, the wheel's build has no artifacts for its tests.
  await call(`POST runs/${id}/cancel`);
  await call(`POST runs/${id}/jobs/${unit.id}/retry`, 409);
  await call("POST workers/box/resume");
  await call(`POST runs/${id}/jobs/${wheel.id}/retry`);
  await call(`GET runs/${id}/events`);
}

async function releaseRuns(call: Client, farm: Farm, { id, jobs }: Run, failed: number) {
  const listed = async (query: string) =>
    (await call(`GET runs?${query}`)).items.map((run: RunSummary) => run.id);
  const submitter = { authorization: `Bearer ${farm.token("submit")}` };
  const manifest = await call(`POST runs/${id}/release`, 200, undefined, submitter);
  const testedOn = [{ key: "wheel-x86_64/unit@any", gpu: "NVIDIA H100", driver: "580.95.05" }];
  expect(manifest.entries).toMatchObject([
    { audit: "passed", tested_on: testedOn, files: [{ audit: [{ gpu: "sm_90", outcome: "native" }] }] },
    { audit: "not_audited", cuda: null, tested_on: testedOn, files: [{ path: "blur.whl", audit: [] }] },
  ]);
  expect(await call(`POST runs/${id}/release`, 200, {})).toEqual(manifest);
  expect(await call(`GET runs/${id}/manifest`)).toEqual(manifest);
  expect(await listed("released=true")).toEqual([id]);
  expect(await listed(`artifact=${manifest.entries[1].files[0].sha256}`)).toEqual([id]);
  await call("GET runs?artifact=abc", 400);
  await call(`POST runs/${id}/jobs/${jobs[0].id}/retry`, 409);
  await call(`DELETE runs/${id}/release`, 403, undefined, submitter);

  await call(`POST runs/${failed}/release`, 409);
  await call(`POST runs/${failed}/release`, 400, { froce: true });
  await call(`POST runs/${failed}/release`, 200, { force: true });
  await call(`POST runs/${failed}/retry`, 409);
  await call(`DELETE runs/${failed}/release`, 204);
  expect(await listed("released=true")).toEqual([id]);
}

test("a real server and worker conform to the document in every operation", async ({ farm }) => {
  const recorder = await startRecorder(farm.url);
  try {
    farm.url = recorder.url;
    const call = createClient(farm);
    const { child: worker } = await farm.startWorker("box", "0", undefined, "--label", "big-disk");
    await callServerRoutes(call, farm);
    await storeMatrix(call);
    const failed = await runUpload(call, farm);
    await runGit(call, farm);
    const ready = await runPipeline(call, farm);
    await retryOneJob(call, ready);
    await releaseRuns(call, farm, ready, failed);

    await call("POST workers/box/drain");
    await call(`POST runs/${failed}/retry`);
    await call("GET pools");
    await call("GET workers");
    await call(`POST runs/${failed}/cancel`);
    await call("POST workers/box/resume");
    await call("POST workers/unknown/claim", 404, {});
    worker.kill("SIGTERM");
    await once(worker, "exit");
  } finally {
    recorder.close();
  }

  expect([...new Set(recorder.exchanges.flatMap(validateExchange))]).toEqual([]);
  const succeeded = recorder.exchanges.filter(({ status }) => status < 300).map(findOperation);
  const untested = operations.filter((operation) => !succeeded.includes(operation));
  expect(untested.map(({ operationId }) => operationId)).toEqual([]);
});
