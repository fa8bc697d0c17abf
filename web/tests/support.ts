// What the browser tests share. ctest runs each *.test.ts through tests/web/run.sh.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Browser, chromium } from "playwright-core";

function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; run this through tests/web/run.sh`);
  return value;
}

export function sourcePath(relative: string): string {
  return join(variable("SOURCE_DIR"), relative);
}

/** A new folder, removed when the tests end. */
export function scratch(): string {
  const path = mkdtempSync(join(tmpdir(), "hotline-web-"));
  process.on("exit", () => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** Standard output of a command that must succeed. */
export function run(command: string[], directory?: string): string {
  return execFileSync(command[0], command.slice(1), { cwd: directory, encoding: "utf8", stdio: "pipe" });
}

export function hotline(args: string[], directory?: string): string {
  return run([variable("HOTLINE"), ...args], directory);
}

/** A program of tests/generators. */
export function generator(name: string): string {
  return join(dirname(variable("HOTLINE")), "tests", name);
}

export function findProgram(name: string): string | undefined {
  return process.env.PATH?.split(":")
    .map((folder) => join(folder, name))
    .find(existsSync);
}

const QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"];

export function launchBrowser(): Promise<Browser> {
  const args = ["--no-first-run", ...QUIET.map((what) => `--disable-${what}`)];
  return chromium.launch({ executablePath: variable("CHROMIUM"), args });
}
