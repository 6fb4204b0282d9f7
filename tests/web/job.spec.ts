import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { dirname } from "node:path";
import { expect, expectAccessible, launch, program, test, toolkitFlags, waitForGo } from "./farm";

test("a live log of 100,000 lines has color, search and line links", async ({ page, farm }) => {
  // The whole log must stay on the screen when the job ends and its result appears above the log.
  await page.setViewportSize({ width: 1280, height: 1000 });
  await farm.startWorker("box");
  farm.submit(String.raw`
build:
  run: |
    printf '10%%\r100%%\n\e[1;31mred\nstill\e[0m plain\n'
    ${waitForGo}
    seq -f 'row %g' 4 100000`);
  await farm.signIn(page, "jobs/1");
  const lines = page.locator(".line");
  await expect(lines).toHaveText(["1100%", "2red", "3still plain"]);
  await expect(page.getByText("still", { exact: true })).toHaveCSS("color", "rgb(255, 143, 143)");
  farm.signal("go");
  await expect(page.getByText("row 100000")).toBeInViewport();
  expect(await lines.count()).toBeLessThan(200);

  await page.getByLabel("Search the log").fill("ROW 7777");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("status")).toHaveText("2 of 11");
  await expect(page.locator(".chosen mark")).toBeInViewport();
  await page.getByRole("link", { name: "Line 77771" }).click();
  await page.reload();
  await expect(page.locator(".chosen")).toHaveText("77771row 77771");
  await expect(page.locator(".chosen")).toBeInViewport();
});

test("a build's page lists the findings of its audit, with their fixes", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(`
archs: 8.0
supports: {gpus: [ampere]}
build:
  run: |
    echo '__global__ void fill(int* p) { *p = 1; }' >k.cu
    nvcc -gencode arch=compute_90,code=sm_90 -c k.cu
  artifacts: [k.o]`);
  await farm.signIn(page, "jobs/1");
  const finding = page.getByRole("list", { name: "Audit findings" }).getByRole("listitem");
  await expect(finding).toHaveCount(1);
  await expect(finding).toContainText("will not run on Ampere (sm_80)");
  await expect(finding).toContainText("Also affected: sm_86");
  await expect(finding).toContainText("Build it with a cubin for these GPUs");
  await expectAccessible(page);
});

test("a build's page shows what dropping each arch would save and cost", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(`
archs: 8.0 8.6 9.0
supports: {gpus: [ampere]}
build:
  run: |
    echo '__global__ void fill(int* p) { *p = 1; }' >k.cu
    nvcc $NVCC_GENCODE -c k.cu
  artifacts: [k.o]`);
  await farm.signIn(page, "jobs/1");
  await page.getByText("What dropping an arch would save").click();
  const row = (arch: string) =>
    page.getByRole("row").filter({ has: page.getByRole("cell", { name: arch, exact: true }) });
  await expect(row("sm_86")).toContainText(/kB.*sm_86:.*native.*sm_80/i);
  await expect(row("sm_80")).toContainText(/sm_80:.*fails/i);
  await expect(row("sm_90")).toContainText("No promised GPU uses it");
  await expectAccessible(page);
});

test("a search scrolls to a match far to the right, and line links still work", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(String.raw`
build:
  run: |
    seq 300
    printf '%900s\e[31mnee\e[0mdle\n' ''
    printf '%9000sneedle\n' ''
    echo after`);
  await farm.signIn(page, "jobs/1?line=5");
  await page.getByLabel("Search the log").fill("needle");
  for (const line of [301, 302]) {
    await expect(page.getByRole("status")).toHaveText(`${line - 300} of 2`);
    await expect(page.locator(".chosen mark").first()).toBeInViewport();
    await expect(page.getByRole("link", { name: `Line ${line}` })).toBeInViewport();
    await page.keyboard.press("Enter");
  }
  await page.getByRole("link", { name: "Line 303" }).click();
  await expect(page.locator(".chosen")).toHaveText("303after");
});

test("a failed attempt keeps its own result after a retry has passed", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(`
pools: [hopper]
build: {run: nvcc --version}
test:
  junit: report.xml
  run: |
    ${launch} blur
    test -e $SHARED/fixed || failure='<failure message="wrong pixel"/>'
    echo "<testsuite><testcase name='Edges'>$failure</testcase></testsuite>" >report.xml`);
  farm.signal("fixed");
  farm.run("retry", "1", "--wait");
  await farm.signIn(page, "runs/1");
  await expect(page.getByRole("heading", { name: "Passed: ready to ship" })).toBeVisible();
  await page.getByRole("link", { name: "test on Hopper: passed, sm_90, flaky" }).click();
  await expect(page.getByRole("heading", { name: "1 passed, 0 failed" })).toBeVisible();
  await page.getByRole("link", { name: "Attempt 1" }).click();
  await expect(page.getByRole("heading", { name: "Attempt 1 failed" })).toBeVisible();
  await expect(page.getByRole("heading", { name: "0 passed, 1 failed" })).toBeVisible();
  await expect(page.getByRole("region", { name: "Test cases" })).toContainText("wrong pixel");
  await expectAccessible(page);
  await page.goto(`${farm.url}/#/jobs/2?attempt=1`);
  await expect(page.getByText("Attempt not found")).toBeVisible();
});

test("long failure messages are collapsed, so thirty failed cases fit on a short page", async ({
  page,
  farm,
}) => {
  await farm.startWorker("box");
  farm.finish(`
pools: [hopper]
build: {run: 'true'}
test:
  junit: report.xml
  run: |
    for n in $(seq 30); do
      echo "<testcase name='Case$n'><failure>$(seq -f "case $n, line %g" 200)</failure></testcase>"
    done | (echo '<testsuite>'; cat; echo '</testsuite>') >report.xml`);
  await farm.signIn(page, "jobs/2");
  await page.getByRole("button", { name: "Show all 30 cases" }).click();
  expect(await page.evaluate("document.documentElement.scrollHeight")).toBeLessThan(4000);
  const last = page.getByRole("row", { name: "Case30" });
  await last.locator("summary").click();
  await expect(last.locator("pre")).toBeVisible();
  await expect(last.locator("pre")).toContainText("case 30, line 200");
  await expectAccessible(page);
});

test("an artifact is saved under its own name, and shows its hash", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(`build: {run: 'mkdir out; echo text >"out/größe 1;a.txt"', artifacts: [kernel.o, out]}`);
  await farm.signIn(page, "jobs/1");
  for (const name of ["kernel.o", "größe 1;a.txt"]) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name }).click(),
    ]);
    expect(download.suggestedFilename()).toBe(name);
  }
  await expect(page.getByRole("complementary")).toContainText(
    createHash("sha256").update("text\n").digest("hex"),
  );
});

test("the command on a job's page reproduces the job", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(`vars: {v: [other, "it's [a]"]}\nbuild: {run: 'test -e kernel.o; echo "$MATRIX_V"'}`);
  await farm.signIn(page, "jobs/2");
  const command = `${await page.locator(".snippet pre").textContent()} ${toolkitFlags.join(" ")}`;
  const env = { ...farm.environment, GPUMATRIX_SERVER: "", PATH: `${dirname(program)}:${process.env.PATH}` };
  const output = execFileSync("bash", ["-ec", `${command}\n${command}`], {
    cwd: farm.shared,
    env,
    encoding: "utf8",
    stdio: "pipe",
  });
  expect(output).toBe("it's [a]\n\nOn the farm: passed\nHere:        passed\n".repeat(2));
});
