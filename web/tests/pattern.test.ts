// The page's regular expressions beside Node's own, on texts too short for those to backtrack for long.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Pattern, Refusal } from "../src/pattern";

const PARTS =
  "a b A . \\. \\w \\d [ab] [^a] [\\]] ( ( (?: ) ) | * + ? *? {2} {1,2} {0,} { ^ $ \\b \\B \\x61".split(" ");

test("a pattern matches what RegExp matches", () => {
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  const some = (parts: string[]) =>
    Array.from({ length: below(8) }, () => parts[below(parts.length)]).join("");
  let compared = 0;
  while (compared < 20_000) {
    const source = some(PARTS);
    let pattern;
    try {
      pattern = new Pattern(source);
    } catch (error) {
      assert.ok(error instanceof SyntaxError || error instanceof Refusal);
      continue;
    }
    for (let i = 0; i < 5; i++, compared++) {
      const text = some([..."aabB1. ]{"]);
      assert.equal(pattern.test(text), new RegExp(source, "i").test(text), `/${source}/ on "${text}"`);
    }
  }
});
