import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, expectAccessible, launch, test } from "./farm";

const matrix = `build: {run: 'true'}\ntest: {run: ${launch} blur, pools: [hopper]}`;

test("usage is charted by project or pool, next to the projects' settings", async ({ page, farm }) => {
  const config = join(farm.folder, "config.yaml");
  writeFileSync(config, "projects: [{name: blur, max_gpus: 2, pools: [hopper], visibility: public}]");
  await farm.startServer("--config", config);
  await farm.startWorker("box");
  farm.finish(`project: blur\n${matrix}`);
  farm.finish(`project: sharpen\n${matrix}`);

  await page.goto(`${farm.url}/#/usage`);
  await expect(page.getByRole("row", { name: /blur hopper 0.00 1/ })).toBeVisible();
  await expect(page.getByRole("row", { name: "blur public 0 of 2 any hopper any" })).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText("sharpen");

  await farm.signIn(page, "sign-in");
  await page.getByRole("link", { name: "Usage" }).click();
  const chart = page.getByRole("img", { name: "GPU time on each day" });
  await expect(chart.getByTitle(/^sharpen, /)).toBeVisible();
  await expectAccessible(page);
  await page.getByLabel("Chart by").selectOption("Pool");
  await expect(chart.getByTitle(/^hopper, /)).toBeVisible();
});

test("an untrusted run is never shown as ready to ship", async ({ page, farm }) => {
  await farm.startWorker("box");
  farm.finish(matrix, "--untrusted");
  await farm.signIn(page, "runs/1");
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("Passed, but untrusted");
  await page.goto(`${farm.url}/#/jobs/2`);
  await expect(page.getByRole("main")).toContainText(/CPU time.*Peak memory\d/);
});
