import { expect, expectAccessible, test } from "./farm";

test("an admin creates and revokes a project token, and sees both actions", async ({ page, farm }) => {
  await farm.signIn(page, "admin");
  const form = page.getByRole("form", { name: "New token" });
  await form.getByLabel("Name").fill("<b>ci</b>");
  await form.getByLabel("Role").selectOption("submit");
  await form.getByLabel("Projects").fill("blur, sharpen");
  await form.getByLabel("Days").fill("30");
  await form.getByRole("button").click();
  await expect(page.getByText(/gmx_\w+/)).toBeVisible();
  const row = page.getByRole("row", { name: /<b>ci<.b> submit blur, sharpen/ });
  await expect(row).toContainText("valid until");
  await expectAccessible(page);

  await row.getByRole("button", { name: "Revoke" }).click();
  await row.getByRole("button", { name: "Confirm" }).click();
  await expect(row).toContainText("revoked");
  await expect(page.getByRole("region", { name: "Actions" })).toContainText(/revoke token.*create token/);
});
