// A headless Chromium that can reach only loopback.

import { chromium } from "playwright-core";

/** @param {string} executablePath */
export async function openBrowser(executablePath) {
  const browser = await chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  const page = await browser.newPage({ colorScheme: "light" });
  page.setDefaultTimeout(60_000);
  return { browser, page };
}
