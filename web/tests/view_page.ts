import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { Browser, BrowserContextOptions, Page } from "playwright-core";

const ROW = 19;

type Written = HTMLCanvasElement & { texts: string[] };

/** Runs in the page. Lets each canvas tell what was written on it, within its bounds, since it was cleared. */
function keepCanvasTexts(): void {
  const context = CanvasRenderingContext2D.prototype;
  const { fillText, scale } = context;
  context.scale = function (...factors) {
    (this.canvas as Written).texts = [];
    scale.apply(this, factors);
  };
  context.fillText = function (text, x, y, width) {
    if (y > 0 && y < this.canvas.height) (this.canvas as Written).texts.push(text);
    fillText.call(this, text, x, y, width);
  };
}

/** A page that `hotline view` wrote, handled as a user would. */
export class ViewPage {
  /** Errors, dialogs and requests, none of which may ever happen. */
  private readonly incidents: string[] = [];

  private constructor(readonly page: Page) {
    page.on("pageerror", (error) => this.incidents.push(String(error)));
    page.on("console", (message) => message.type() === "error" && this.incidents.push(message.text()));
    page.on("dialog", (dialog) => this.incidents.push(`dialog ${dialog.message()}`));
    page.on("request", (request) => request.isNavigationRequest() || this.incidents.push(request.url()));
  }

  static async open(browser: Browser, file: string, fragment = "", options: BrowserContextOptions = {}) {
    const view = new ViewPage(await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options }));
    await view.page.addInitScript(keepCanvasTexts);
    await view.page.goto(`${pathToFileURL(file)}#${fragment}`);
    await view.drawn();
    return view;
  }

  async drawn(): Promise<void> {
    await this.page.waitForSelector("body:not([aria-busy])");
  }

  async close(): Promise<void> {
    await this.page.close();
    assert.deepEqual(this.incidents, []);
  }

  async text(selector: string): Promise<string> {
    return (await this.page.locator(selector).allTextContents()).join("\n");
  }

  async press(keys: string): Promise<void> {
    for (const key of keys.split(" ")) await this.page.keyboard.press(key);
  }

  /** Waits until the page has seen what has been scrolled or resized. */
  async settled(): Promise<void> {
    await this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  async back(): Promise<void> {
    await this.page.evaluate(
      () => new Promise((done) => (addEventListener("popstate", () => setTimeout(done)), history.back())),
    );
  }

  async area(selector: string) {
    return (await this.page.locator(selector).boundingBox())!;
  }

  async written(canvas: "flame" | "timeline"): Promise<string[]> {
    await this.settled();
    return this.page.locator(`#${canvas}-canvas`).evaluate((each: Written) => each.texts);
  }

  async tab(name: string): Promise<void> {
    await this.page.locator("#keys button", { hasText: new RegExp(`^${name}$`) }).click();
  }

  async clickRow(text: string | RegExp): Promise<void> {
    await this.page.locator("#rows-body tr", { hasText: text }).first().click();
  }

  /** The place on the timeline of a part of the whole time, `y` pixels from its top. */
  async onTimeline(part: number, y: number): Promise<[number, number]> {
    const area = await this.area("#timeline-canvas");
    return [area.x + 240 + (area.width - 252) * part, area.y + y];
  }

  /** Points at the box in that row of those in sight, so far across the graph, and gives its name; "" if there is none. */
  async pointAt(depth: number, across: number): Promise<string> {
    const area = (await this.page.locator("#flame-canvas").boundingBox())!;
    await this.page.mouse.move(area.x + area.width * across, area.y + (depth + 0.5) * ROW);
    return this.text("#tooltip:not([hidden]) .name");
  }

  /** Finds a wide box by pointing, and clicks it. */
  async clickBox(name: string): Promise<void> {
    await this.page.locator("#flame").evaluate((pane) => (pane.scrollTop = 0));
    await this.settled();
    for (const across of [0.1, 0.5, 0.9, 0.3, 0.7]) {
      for (let depth = 0, found = "all"; found !== ""; depth++) {
        found = await this.pointAt(depth, across);
        if (found !== name) continue;
        await this.page.mouse.down();
        return this.page.mouse.up();
      }
    }
    assert.fail(`no box is called ${name}`);
  }

  /** Red, green and blue of a point of a canvas. */
  pixel(selector: string, x: number, y: number): Promise<number[]> {
    return this.page
      .locator(selector)
      .evaluate(
        (canvas: HTMLCanvasElement, [left, top]) => [
          ...canvas.getContext("2d")!.getImageData(left, top, 1, 1).data.slice(0, 3),
        ],
        [x, y],
      );
  }

  /** The colour of the box of that depth, so far across the graph. */
  async colourAt(depth: number, across: number): Promise<number[]> {
    const area = (await this.page.locator("#flame-canvas").boundingBox())!;
    return this.pixel("#flame-canvas", area.width * across, depth * ROW + 2);
  }

  /** The table's rows, each as the texts of its cells. */
  rows(selector = "#rows-body tr"): Promise<string[][]> {
    return this.page
      .locator(selector)
      .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent ?? "")));
  }

  async names(): Promise<string[]> {
    return this.page
      .locator("#rows-body .name")
      .evaluateAll((cells: HTMLElement[]) => cells.map((cell) => cell.title));
  }
}
