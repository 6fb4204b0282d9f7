import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { parse } from "yaml";
import type { Finding } from "../../web/src/api/types";
import { expect, program, root } from "../web/farm";
import { codeBlocks, execute, read, test } from "./support";

const schema = JSON.parse(read("docs/matrix.schema.json"));
const validate = new Ajv({ allErrors: true, allowUnionTypes: true }).compile(schema);

/**
 * Validates a matrix against the JSON schema, and returns the errors. The text is parsed both with and
 * without YAML's `<<` merge keys, because only some editors apply them.
 */
function schemaErrors(text: string) {
  return [true, false].flatMap((merge) =>
    validate(parse(text, { merge, maxAliasCount: -1 })) ? [] : (validate.errors ?? []),
  );
}

/** Returns the findings of `gpumatrix check` for a matrix. */
function check(text: string): Finding[] {
  const file = test.info().outputPath("gpumatrix.yaml");
  writeFileSync(file, text);
  return JSON.parse(execute(program, ["check", "--json", file]).stdout).findings;
}

function programErrors(text: string) {
  return check(text).filter(({ severity }) => severity === "error");
}

/**
 * Returns a minimal valid matrix plus the YAML text in `keys`, which replaces default keys of the same name.
 */
function matrixWith(keys: string) {
  const defaults = ["cuda: 12.4", "build: {run: make}"];
  return [...defaults.filter((line) => !(line.split(":")[0] in parse(keys))), keys].join("\n");
}

test("the schema accepts every matrix in the repository and its docs", () => {
  for (const folder of ["matrices", "examples"]) {
    const files = readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).filter(
      (file) => file.endsWith(".yaml") && !file.includes("/build/"),
    );
    expect(files).not.toEqual([]);
    for (const file of files) {
      expect.soft(schemaErrors(read(join(folder, file))), file).toEqual([]);
    }
  }
  for (const page of [
    "README.md",
    "docs/getting-started.md",
    "docs/glossary.md",
    "docs/matrix.md",
    "docs/pipelines.md",
  ]) {
    const blocks = codeBlocks(page, "yaml");
    expect(blocks).not.toEqual([]);
    for (const block of blocks) {
      expect.soft(schemaErrors(block), block).toEqual([]);
    }
  }
});

test("the schema and the program accept the same alternative spellings", () => {
  for (const keys of [
    "cuda: [12.0, '12.4', 11.x, 12.6.2]",
    "version: '1'\npriority: -5\nfail_fast: yes\nproject: 2048",
    "archs: 80\npools: ampere\ntiers: nightly\ntest: {run: true}",
    "archs: {from: 8.0, ptx: newest}\nsupports: {gpus: sm_80, driver: 550}",
    "x-old: &old [11.8]\ncuda: [*old, 12.4]",
    ".base: &base {timeout: 1h 30m}\nbuild: {<<: *base, run: [make, make install]}",
    "x-row: &row {cuda: 12.4}\nmatrix: {<<: [*row], platform: arm64}",
    "env: {A: 1, B: null}\ntest: null\nmatrix: [{env: null, compress: null, compiler: [null, g++-11]}]",
    "vars: {std: [17, 20]}\nrules: {when: {std: 17}, max_size: 1.5GiB}\nexclude: {vars: {std: '>=20'}}",
    "strict: on\npools: hopper\ntest: [{name: a, run: t, launches: no}, {name: b, run: t, launches: [blur, 'gemm_*']}]",
    "prune: {libraries: libnppc_static.a, keep: all}",
    "git: {history: full, lfs: yes}\naudit: off",
    "git: {history: none, lfs: null}",
    "cuda: [none, 12.4]\nrules: {when: {cuda: none}, labels: small, packages: null, audit: false}",
    "compiler: [clang-cuda-19, nvhpc-25.7, nvc++]\nexclude: {compiler: nvhpc-25.7}",
    "vars: {disk: [big]}\nlabels: [nvlink, '${disk}-disk']\npackages: libcublas-dev",
    "build: none\npools: any\ntest: {run: t}",
    "cuda: none\naudit: true\nsupports: {gpus: hopper}\nbuild: {run: make, artifacts: a.whl}",
    "build: {run: make, cpus: '16', memory: 32G}",
    "matrix: [{name: lib}, {name: wheel, needs: lib}, {name: docs, cuda: none, needs: [lib, wheel]}]",
    "matrix: [{name: lib, vars: {std: [17, 20]}}, {name: wheel, cuda: 12.9, needs: {name: lib, cuda: 12.x, std: 17}}]",
    "x-lib: &lib {name: lib}\nmatrix: [*lib, {name: wheel, needs: [{<<: *lib, platform: amd64}]}]",
    "pools: [any, {gpu: none}]\ntest: {run: t, cuda: [none, 12.4], vars: {backend: [a, b]}}",
    "test: {run: t, pools: none, outputs: ['out/**', core], allow_failure: yes, labels: big, cpus: 2, memory: 1G}",
  ]) {
    expect.soft(programErrors(matrixWith(keys)), keys).toEqual([]);
    expect.soft(schemaErrors(matrixWith(keys)), keys).toEqual([]);
  }
});

test("the schema and the program reject the same mistakes", () => {
  for (const keys of [
    "arch: 8.0",
    "version: 2",
    "project: my project",
    "priority: 101",
    "fail_fast: maybe",
    "strict: maybe",
    "pools: hopper\ntest: {run: t, launches: {blur: 1}}",
    "cuda: []",
    "cuda: latest",
    "platform: ppc64le",
    "compiler: msvc",
    "compress: zstd",
    "build: make",
    "build: {run: make, timeout: 30}",
    "build: {run: {make: all}}",
    "max_size: 500",
    "env: [A=1]",
    "env: {A-B: 1}",
    "archs: {from: [8.0], ptx: 8.0}",
    "pools: [{gpu: hopper, count: 0}]",
    "test: []",
    "test: [make test]",
    "matrix: [12.4]",
    "matrix: [{project: blur}]",
    "rules: [{archs: 8.0}]",
    "rules: [{when: {cuda: 12.x}, platform: sbsa}]",
    "exclude: [{}]",
    "exclude: [{cuda: null}]",
    "git: true",
    "git: {history: shallow}",
    "git: {lfs: maybe}",
    "matrix: [{git: {lfs: true}}]",
    "audit: maybe",
    "compiler: clang-cuda-new",
    "labels: [big disk]",
    "packages: {cublas: 12}",
    "needs: [my lib]",
    "needs: [{cuda: 12.4}]",
    "matrix: [{name: lib}, {name: wheel, needs: {name: [lib]}}]",
    "cpus: 4",
    "build: {run: make, cpus: 0}",
    "build: {run: make, cpus: 1025}",
    "build: {run: make, memory: 32}",
    "build: {run: make, outputs: [out]}",
    "pools: any\ntest: {run: t, outputs: {out: 1}}",
    "pools: any\ntest: {run: t, allow_failure: maybe}",
  ]) {
    expect.soft(programErrors(matrixWith(keys)), keys).not.toEqual([]);
    expect.soft(schemaErrors(matrixWith(keys)), keys).not.toEqual([]);
  }
});

const unknownKey = "zzzzzzzz: 1";

function keysOf({ properties }: { properties: object }) {
  return Object.keys(properties).filter((key) => key !== "<<");
}

/** Returns the valid keys that `gpumatrix check` suggests for the unknown key in the YAML text `keys`. */
function suggestedKeys(keys: string) {
  const unknown = check(matrixWith(keys)).find(({ code }) => code === "unknown_key");
  return unknown?.fix.replace("use one of: ", "").split(", ") ?? [];
}

test("each map in the schema has the keys that the program suggests for an unknown key", () => {
  for (const [name, keys] of Object.entries({
    row: `matrix: [{${unknownKey}}]`,
    git: `git: {${unknownKey}}`,
    budget: `budget: {${unknownKey}}`,
    build: `build: {${unknownKey}}`,
    test: `test: {${unknownKey}}`,
    shards: `test: {shards: {${unknownKey}}}`,
    pool: `pools: [{gpu: hopper, ${unknownKey}}]`,
    supports: `supports: {${unknownKey}}`,
    wishList: `archs: {${unknownKey}}`,
    pruneRule: `prune: [{${unknownKey}}]`,
    rule: `rules: [{when: {cuda: 12.x}, ${unknownKey}}]`,
    condition: `exclude: [{${unknownKey}}]`,
  })) {
    // In a `rules` item, gpumatrix suggests these keys but then rejects them, so the schema omits them.
    const rejected = name === "rule" ? ["name", "cuda", "platform"] : [];
    expect
      .soft([...keysOf(schema.definitions[name]), ...rejected].sort(), name)
      .toEqual(suggestedKeys(keys).sort());
    // The schema rejects an unknown key everywhere but in a condition, where any key may name one of the
    // `vars`.
    expect.soft(schemaErrors(matrixWith(keys)).length > 0, name).toBe(name !== "condition");
  }

  expect(keysOf(schema).sort()).toEqual(suggestedKeys(unknownKey).sort());
});
