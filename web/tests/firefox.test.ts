// A smoke test in a stock Firefox, which Playwright drives through WebDriver BiDi.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test, TestContext } from "node:test";
import playwright, { BrowserType } from "playwright-core";
import { folder } from "./cases";
import { shop } from "./shop";
import { findProgram, hotline } from "./support";
import { ViewPage } from "./view_page";

const executablePath = process.env.FIREFOX ?? findProgram("firefox-esr");
// Without names or a proxy it reaches none of the services that it would ask at its start.
const firefoxUserPrefs = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "dom.push.connection.enabled": false,
  "browser.region.network.url": "",
};

// The file has no other test, so ctest is told too.
function skip(context: TestContext, reason: string) {
  context.skip(reason);
  process.exitCode = 77;
}

test("Firefox", async (context) => {
  if (!executablePath) {
    skip(context, "firefox-esr is not installed");
    return;
  }
  hotline(["view", "-o", "page.html", ...shop(true)], folder);
  const firefox = (playwright as unknown as { _bidiFirefox: BrowserType })._bidiFirefox;
  // Without its security updates, Debian 12 has a Firefox that lacks commands which Playwright starts with.
  const browser = await firefox.launch({ executablePath, firefoxUserPrefs }).catch((error: unknown) => {
    if (!String(error).includes("unknown command")) throw error;
  });
  if (!browser) {
    skip(context, "this Firefox is too old for Playwright");
    return;
  }
  context.after(() => browser.close());
  const view = await ViewPage.open(browser, join(folder, "page.html"));
  assert.match(await view.text("#source .chosen"), /step\(31\)/);
  assert.ok((await view.written("timeline")).includes("main (1)"));
  await view.press("o");
  await view.clickBox("shop.Orders.serve");
  assert.ok((await view.written("flame")).includes("java.lang.String.format"));
  const [red, green] = await view.colourAt(1, 0.5);
  assert.ok(green > red + 50, `${red} and ${green}`);
  await view.press("Escape o / m a p . * g e t Enter");
  assert.equal(await view.text("#source-name"), "java.util.HashMap.get");
  await view.back();
  assert.equal(await view.text("#source-name"), "shop.Orders.serve");
  await view.close();
});
