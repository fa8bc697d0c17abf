// Times a page beside speedscope, for bench/view_bench.py. Prints milliseconds as JSON.
// usage: tests/web/run.sh web/tests/view_timing.ts PAGE.html PROFILE

import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { Browser, Page } from "playwright-core";
import { launchBrowser, sourcePath } from "./support";
import { ViewPage } from "./view_page";

/** The page's clock once the next frame has been painted. */
function painted(page: Page): Promise<number> {
  return page.evaluate(
    () =>
      new Promise<number>((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))),
  );
}

async function timeOurs(browser: Browser, file: string): Promise<{ draw: number; zooms: number[] }> {
  const view = await ViewPage.open(browser, file);
  const draw = await painted(view.page);
  const zooms: number[] = [];
  for (const depth of [2, 3, 4, 1, 5, 0]) {
    if ((await view.pointAt(depth, 0.0002)) === "") continue;
    await view.page.mouse.down();
    const start = await painted(view.page);
    await view.page.mouse.up();
    zooms.push((await painted(view.page)) - start);
  }
  await view.close();
  return { draw, zooms };
}

/** From when it is handed the file, so that its own start costs it nothing. */
async function timeSpeedscope(browser: Browser, file: string): Promise<number> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  await page.goto(pathToFileURL(sourcePath("web/node_modules/speedscope/dist/release/index.html")).href);
  await page.evaluate(() => addEventListener("change", () => performance.mark("given"), true));
  await page.setInputFiles("input[type=file]", file, { timeout: 0 });
  await page.getByText(basename(file)).waitFor({ timeout: 0 });
  const end = await painted(page);
  return end - (await page.evaluate(() => performance.getEntriesByName("given")[0].startTime));
}

async function main([page, profile]: string[]): Promise<void> {
  const browser = await launchBrowser();
  await timeOurs(browser, page); // Chromium's own first start is slow, whatever it shows.
  console.log(
    JSON.stringify({
      ...(await timeOurs(browser, page)),
      speedscope: await timeSpeedscope(browser, profile),
    }),
  );
  await browser.close();
}

main(process.argv.slice(2));
