// Drives the dashboard as a person would. tests/it/dashboard.rs starts the daemon and its engines.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { openDashboard } from "./browser.mjs";

/** @type {Record<"url" | "token" | "readerToken" | "hostile" | "release" | "chromium", string>} */
const settings = JSON.parse(process.argv[2]);
const { url, token, hostile } = settings;

const { page, button, region, see, heading, visit, signIn, play } = await openDashboard(settings);
const finding = page.locator(".hunk .finding");

async function openRun() {
  await visit("Runs");
  await page.getByRole("link", { name: "topic" }).first().click();
  await finding.waitFor();
}

await play({
  async "sign in"() {
    await page.goto(url);
    await signIn("not-the-token");
    await see("That token is wrong or revoked.");
    await signIn(token);
    await see("Nothing is running");
    await page.reload();
    await heading("Queue");
  },

  async "watch a run finish"() {
    await button("New review").click();
    await page.getByLabel("Branch").fill(" topic ");
    await button("Submit").click();
    // The same engine is first asked for the rubric.
    await page.locator("[aria-current=step]", { hasText: "Fan-out" }).waitFor();
    await region("Running").getByText("a: asked").waitFor();
    assert.equal(await page.locator("[aria-current=step]").textContent(), "Fan-out");
    await region("Running").getByRole("link").click();
    await region("Progress").getByText("b: asked").waitFor();
    await writeFile(settings.release, "");
    await region("Verdict").getByRole("heading", { name: "Request changes" }).waitFor();
    await visit("Queue");
    await region("Finished").getByText("Request changes").waitFor();
  },

  async "read the report"() {
    await openRun();
    const lineAbove = await finding.evaluate((it) => it.previousElementSibling?.textContent);
    assert.match(lineAbove ?? "", /return total\(values\) \/ len\(values\)/);
    assert.equal(await region("Who found what").getByRole("cell", { name: "found", exact: true }).count(), 2);
    assert.match(await region("Rubric scores").getByRole("row", { name: "Correctness" }).innerText(), /2\s+2/);
    assert.match(await region("Rejected").locator(".reason").first().innerText(), /ledger\.py|file/);
    assert.match(await region("Notes").innerText(), /Nothing tests the sum src\/stats\.py:1$/);
    assert.doesNotMatch(await region("Rejected").innerText(), /Nothing tests the sum|Fix prompt/);
    await region("Rejected").getByText("Not found in the code").first().waitFor();
    await finding.getByText(`Trigger: ${hostile}`, { exact: true }).waitFor();
    await page.locator(".code.added .token-keyword", { hasText: "return" }).waitFor();
  },

  async "see hostile text as text"() {
    assert.equal(await finding.getByRole("heading").textContent(), `Division by zero ${hostile}`);
    await see(`BANNER = "${hostile}‹U+202E›"`);
    await see("<b>bold.py");
    assert.equal(await page.locator("main").locator("img, script, b").count(), 0);
  },

  async "judge a finding by keyboard, and see trust change"() {
    const trust = region("Trust in engines");
    await visit("Insights");
    await trust.getByText("No judgments yet").waitFor();
    await openRun();
    for (const key of ["j", "Tab", "Enter"]) await page.keyboard.press(key);
    await page.locator("[aria-pressed=true]:focus", { hasText: "Useful" }).waitFor();
    await visit("Insights");
    assert.equal(await trust.getByRole("cell", { name: "67%", exact: true }).count(), 2);
    await region("Precision").getByText("Show as a table").click();
    await region("Precision").getByRole("cell", { name: "100%" }).waitFor();

    await openRun();
    await finding.getByRole("button", { name: "Useful", pressed: true }).waitFor();
    await finding.getByRole("button", { name: "Wrong" }).click();
    await see("Recorded as wrong.");
    await visit("Insights");
    assert.equal(await trust.getByRole("cell", { name: "33%", exact: true }).count(), 2);
    await visit("Calibration");
    await see("From 1 judged finding");
  },

  async "judge the review"() {
    await openRun();
    await button("Missed something").click();
    await page.getByLabel("Note", { exact: true }).fill("It missed a hard-coded secret.");
    await button("Record").click();
    await page.getByRole("button", { name: "Missed something", pressed: true }).waitFor();
    await page.reload();
    await see("It missed a hard-coded secret.");
    await button("Good review").click();
    await page.getByRole("button", { name: "Good review", pressed: true }).waitFor();
  },

  async "take judgments back"() {
    for (const name of ["Judge this review", "Judge this finding"]) {
      const clear = page.getByRole("group", { name }).getByRole("button", { name: "Clear" });
      await clear.click();
      await clear.waitFor({ state: "detached" });
    }
    await page.reload();
    await finding.waitFor();
    assert.equal(await page.locator("[aria-pressed=true]").count(), 0);
  },

  async "ask about a finding"() {
    await finding.getByRole("button", { name: "Ask" }).click();
    await page.getByLabel("Question", { exact: true }).pressSequentially("Is `values` just known to be full?");
    await page.getByRole("dialog").getByRole("button", { name: "Ask" }).click();
    const conversation = finding.getByRole("list", { name: "Questions and answers" });
    await conversation.getByText("examined it again, and upheld it").waitFor();
    await page.reload();
    await conversation.getByText("Is values just known to be full?").waitFor();
    await conversation.getByText(hostile).waitFor();
    assert.equal(await conversation.locator("pre").textContent(), "mean([])\n");
    assert.equal(await conversation.locator("img, script").count(), 0);
  },

  async "filter runs"() {
    await visit("Runs");
    await page.getByLabel("Verdict").selectOption("Approve");
    await see("No run matches");
    await page.reload();
    await page.getByRole("link", { name: "clear the filters" }).click();
    await page.getByRole("link", { name: "topic" }).waitFor();
  },

  async "add a schedule and run it"() {
    await visit("Schedules");
    await button("New schedule").click();
    await page.getByLabel("Name").fill("nightly");
    await page.getByLabel("Cron pattern").fill("at night");
    await button("Save").click();
    await page.getByRole("dialog").getByRole("alert").getByText("is not a pattern").waitFor();
    await page.getByLabel("Cron pattern").fill("0 3 1 1 *");
    await button("Save").click();
    await page.getByRole("listitem").filter({ hasText: "nightly" }).getByRole("button", { name: "Run now" }).click();
    await heading("nightly");
    await see("1 of 1");
  },

  async "fit a phone, and keep a theme"() {
    await page.setViewportSize({ width: 360, height: 740 });
    const overflows = () => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
    for (const name of ["Queue", "Runs", "Insights", "Schedules", "Calibration"]) {
      await visit(name);
      assert.equal(await overflows(), false, name);
    }
    await openRun();
    assert.equal(await overflows(), false);
    await button("Switch theme").click();
    await page.reload();
    await finding.waitFor();
    assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
  },

  async "come back with a token that may only read"() {
    await button("Sign out").click();
    await signIn(settings.readerToken);
    assert.ok(await finding.getByRole("button", { name: "Useful" }).isDisabled());
    assert.ok(await finding.getByRole("button", { name: "Ask" }).isDisabled());
    await fetch(`${url}/v1/tokens/reader`, { method: "DELETE", headers: { authorization: `Bearer ${token}` } });
    await page.getByRole("navigation").getByRole("link", { name: "Queue" }).click();
    await see("Your session has ended.");
  },
});
