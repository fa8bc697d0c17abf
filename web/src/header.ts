// The parts of the page that change only with the measure: the title and the warnings.

import { PageData } from "./data";
import { byId, element, fill } from "./dom";
import { joined } from "./format";

/** In a comparison each says whose it is, unless it is true of both. */
function caveats(kind: "warning" | "note", after: string[], before = after): HTMLElement[] {
  const side = (text: string) =>
    !before.includes(text) ? "after: " : !after.includes(text) ? "before: " : "";
  return [...new Set([...after, ...before])].map((text) => element("li", kind, side(text) + text));
}

export function showHeader({ title, facts, warnings, notes, aboutOwn, unit, base }: PageData): void {
  document.title = `${title} · Hotline`;
  fill(byId("title"), [title]);
  fill(byId("facts"), [joined([...facts, base && `before: ${base.facts[0]}`])]);
  fill(byId("caveats"), [
    ...caveats("warning", warnings, base?.warnings),
    ...caveats("note", notes, base?.notes),
  ]);
  fill(byId("about-own"), [aboutOwn]);
  document.body.classList.toggle("in-bytes", unit === "bytes");
  // An exact count changes by numbers that need room.
  document.body.classList.toggle("counted", base !== undefined && unit !== "samples");
}
