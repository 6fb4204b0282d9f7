import { expect, expectAccessible, launch, test } from "./farm";

/** A test of two shards, in which each reports one case. `isFailure` is a shell condition. */
const suite = (isFailure: string, keys = "") => `
project: blur
pools: [hopper]
build: {run: nvcc --version}
test:
  name: unit
  shards: 2
  junit: out.xml
  ${keys}
  run: |
    ${launch} blur
    if ${isFailure}; then failure='<failure message="off by one"/>'; fi
    echo "<testsuite><testcase classname='Blur' name='Case$GPUMATRIX_SHARD' time='2'>$failure</testcase></testsuite>" >out.xml`;

test("the grid has one cell that opens into its shards, and a failed case is called new", async ({
  page,
  farm,
}) => {
  await farm.startWorker("box", "0");
  farm.finish(suite("false"));
  farm.finish(suite("test $GPUMATRIX_SHARD = 1"));
  await farm.signIn(page, "runs/2");
  const grid = page.getByRole("region", { name: "Grid" });
  const shard = grid.getByRole("link", { name: /shard 2 of 2.*failed/ });
  await expect(grid.locator("summary")).toContainText(/failed.*unit, 1 of 2 shards/);
  await expect(shard).toBeHidden();
  await grid.locator("summary").click();
  await expect(page.getByRole("row", { name: /Blur.Case1/ })).toContainText("new since run 1");
  await expectAccessible(page);
  await shard.click();
  await expect(page.getByRole("region", { name: "Test cases" })).toContainText("new since run 1");
});

test("a case that passes on a retry shows its first failure, and is listed as flaky", async ({
  page,
  farm,
}) => {
  await farm.startWorker("box", "0");
  farm.finish(suite('test $GPUMATRIX_SHARD = 1 && mkdir "$SHARED/failed"', "retries: 1"));
  await farm.signIn(page, "jobs/3");
  await expect(page.getByRole("region", { name: "Test cases" })).toContainText(
    "Failed in an earlier attempt: off by one",
  );
  await page.getByRole("link", { name: "Tests", exact: true }).click();
  await expect(page.getByRole("link", { name: /Blur.Case/ })).toHaveCount(2);
  await page.getByLabel("Show").selectOption("Flakiest cases");
  await expect(page.getByRole("link", { name: /Blur.Case/ })).toHaveText(["Blur.Case1"]);
  await expect(page.getByRole("img", { name: "1 failed, 1 flaky" })).toBeVisible();
  await expectAccessible(page);
});
