// The parts of the page that only tell: the title, the warnings and the legend.

import { PageData } from "./data";
import { byId, element, fill } from "./dom";
import { Palette, RUNTIMES, runtimeOf } from "./palette";
import { Profile } from "./profile";

/** In a comparison each says whose it is, unless it is true of both. */
function caveats(kind: "warning" | "note", after: string[], before = after): HTMLElement[] {
  const side = (text: string) =>
    !before.includes(text) ? "after: " : !after.includes(text) ? "before: " : "";
  return [...new Set([...after, ...before])].map((text) => element("li", kind, side(text) + text));
}

export function showHeader({ title, profile, base }: PageData): void {
  document.title = `${title} · Hotline`;
  fill(byId("title"), [title]);
  fill(byId("facts"), [
    [...profile.facts, ...(base ? [`before: ${base.profile.facts[0]}`] : [])].join(" · "),
  ]);
  fill(byId("caveats"), [
    ...caveats("warning", profile.warnings, base?.profile.warnings),
    ...caveats("note", profile.notes, base?.profile.notes),
  ]);
}

export function showLegend(profile: Profile, palette: Palette, compared: boolean): void {
  const entry = (colour: string, text: string, className = "") => {
    const swatch = element("i", `swatch ${className}`);
    swatch.style.backgroundColor = colour;
    return element("span", "", swatch, text);
  };
  const runtimes = [...new Set(profile.data.functions.map((_, fn) => runtimeOf(profile, fn)))]
    .filter(Boolean)
    .sort();
  const colours = compared
    ? [
        entry(palette.ofChange({ before: 1, after: 9, noise: false }), "more"),
        entry(palette.ofChange({ before: 9, after: 1, noise: false }), "less"),
        entry(palette.muted, profile.data.unit === "samples" ? "within sampling noise" : "the same"),
      ]
    : runtimes.map((runtime) => entry(palette.runtime(runtime), RUNTIMES[runtime].name));
  const inlines = profile.columns.siteInlined.includes(1);
  fill(byId("legend"), [...colours, inlines && entry(palette.muted, "inlined", "inlined")]);
}
