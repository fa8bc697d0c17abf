import { Change } from "./comparison";
import { element } from "./dom";

/** A part that is not nothing never reads as 0.0%, nor one that is not all as 100.0%. */
export function percent(part: number, whole: number): string {
  const share = whole === 0 ? 0 : (100 * part) / whole;
  if (share > 0 && share < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

export function count(value: number): string {
  // Intl would take longer to start than the graph takes to draw.
  return Math.round(value)
    .toString()
    .replace(/\B(?=(\d{3})+$)/g, ",");
}

export function signed(value: number): string {
  return Math.round(value) === 0 ? "0" : `${value > 0 ? "+" : "−"}${count(Math.abs(value))}`;
}

export function describeChange({ before, after, noise }: Change): string {
  const relative =
    before === 0 ? "new" : `${after < before ? "−" : "+"}${percent(Math.abs(after - before), before)}`;
  return `${count(before)} → ${count(after)} (${relative})${noise ? ", within sampling noise" : ""}`;
}

/** A table cell with a share, over a bar that is full at `most`. */
export function shareCell(part: number, whole: number, most: number, kind: "self" | "total"): HTMLElement {
  const cell = element("td", `number bar ${kind}`, part !== 0 && percent(part, whole));
  cell.style.setProperty("--part", `${Math.max(0, (100 * part) / (most || 1))}%`);
  cell.title = count(part);
  return cell;
}

/** Without template arguments, parameters and then leading scopes, as far as is needed to fit `length`. */
export function shortName(name: string, length: number): string {
  for (const inner of [/(?<=\w)<[^<>]*>/g, /\([^()]*\)(?: const)?/g]) {
    for (let level = 0; level < 8 && name.length > length; level++) name = name.replace(inner, "");
  }
  while (name.length > length && name[0] !== "[") {
    // What looks like a file's extension is no name to be left with.
    const scope = /^[\w$]+(?:::?|\.|\\)(?![a-z]{1,3}$)/.exec(name);
    if (!scope) break;
    name = name.slice(scope[0].length);
  }
  if (name.length <= length) return name;
  const head = Math.ceil((length - 1) / 2);
  return length < 12
    ? `${name.slice(0, length - 1)}…`
    : `${name.slice(0, head)}…${name.slice(head + 1 - length)}`;
}
