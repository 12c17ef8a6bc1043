// The queue's page, with a job that waits for a model other than the one worker's.

import { openBrowser } from "./browser.mjs";

/** @type {Record<"url" | "token" | "chromium", string>} */
const { url, token, chromium } = JSON.parse(process.argv[2]);
const { browser, page } = await openBrowser(chromium);

try {
  await page.goto(url);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  const workers = page.getByRole("region", { name: "Workers", exact: true });
  await workers.getByText("mine (<b>acme-1)").waitFor();
  await workers.getByText("0 of 4").waitFor();
  await page.getByText(/^1 job waiting for mine .* which no worker has/).waitFor();
} catch (error) {
  console.log(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
