// One browser and one folder for all the tests of a file. ONLY=PATTERN runs some of them.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { Browser, BrowserContextOptions } from "playwright-core";
import { findProgram, generator, hotline, launchBrowser, scratch } from "./support";
import { ViewPage } from "./view_page";

export const folder = scratch();
let browser: Promise<Browser> | undefined;
const views: ViewPage[] = [];

after(async () => (await browser)?.close());

/** The pages that it opens are closed afterwards, and must have had no error and made no request. */
export function pageTest(name: string, check: () => Promise<void>, needs?: string): void {
  if (!new RegExp(process.env.ONLY ?? "").test(name)) return;
  test(name, { skip: !!needs && !findProgram(needs) && `${needs} is not installed` }, async () => {
    try {
      await check();
    } finally {
      for (const view of views.splice(0)) await view.close();
    }
  });
}

export async function open(
  args: string[],
  fragment = "",
  options?: BrowserContextOptions,
): Promise<ViewPage> {
  const page = `page${views.length}.html`;
  hotline(["view", "-o", page, ...args], folder);
  const view = await ViewPage.open(
    await (browser ??= launchBrowser()),
    join(folder, page),
    fragment,
    options,
  );
  views.push(view);
  return view;
}

export function write(name: string, content: string): string {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
  return name;
}

/** Times are in seconds, and a sample stands for a millisecond. */
export interface Made {
  /** A stack is written as for MadeProfile in tests/report/made_profile.h. */
  samples: {
    stack: string;
    weight: number;
    at?: number;
    thread?: string;
    wait?: string;
    measure?: "alloc" | "live";
    class?: string;
  }[];
  seconds?: number;
  marks?: { at: number; text: string }[];
  losses?: { at: number; text: string }[];
}

/** Writes a recording, and gives its name. */
export function made(description: Made, name = "made.hotline"): string {
  execFileSync(generator("made_recording"), [join(folder, name)], { input: JSON.stringify(description) });
  return name;
}
