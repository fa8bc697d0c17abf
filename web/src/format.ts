import { PageData } from "./data";
import { Change } from "./sides";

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

/** As in reports: three figures, and powers of 1,000. */
function bytes(value: number): string {
  const units = ["B", "KB", "MB", "GB", "TB", "PB", "EB"];
  for (; value >= 999.5 && units.length > 1; value /= 1000) units.shift();
  return `${value.toFixed(units[0] === "B" || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[0]}`;
}

export function figure(value: number, unit?: string): string {
  return unit === "bytes" ? bytes(value) : count(value);
}

/** Waiting is thought of in seconds. */
export function amount({ unit, wall, period }: PageData, weight: number): string {
  if (unit === "bytes") return bytes(weight);
  return `${count(weight)} ${unit}${wall && period !== 0 ? `, ${(weight * period).toFixed(2)} s` : ""}`;
}

export function difference({ before, after, noise, unit }: Change): string {
  if (Math.round(after - before) === 0) return "0";
  return `${noise ? "≈ " : ""}${after > before ? "+" : "−"}${figure(Math.abs(after - before), unit)}`;
}

/** Of totals only: what has no self time is neither new nor gone. */
export function verdict({ before, after }: Change): string {
  if (Math.round(after - before) === 0) return "";
  if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
  return `${after < before ? "−" : "+"}${percent(Math.abs(after - before), before)}`;
}

export function fromTo({ before, after, unit }: Change): string {
  return `${figure(before, unit)} → ${figure(after, unit)}`;
}

export function describeChange(total: Change): string {
  const noise = total.noise && verdict(total) ? ", within sampling noise" : "";
  return `${fromTo(total)} (${verdict(total) || "the same"})${noise}`;
}

export function toneOf(change: Change): string {
  return change.noise || difference(change) === "0"
    ? "faint"
    : change.after > change.before
      ? "more"
      : "less";
}

/** Leaves out the parts that are empty or false. */
export function joined(parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
