// The columns of numbers, which the table and the source have alike.

import { element, titled } from "./dom";
import { amount, describeChange, difference, figure, fromTo, percent, toneOf, verdict } from "./format";
import { Cost, Selection } from "./selection";
import { changeOf, Figures } from "./sides";

export interface Column<Item> {
  name: string;
  title: string;
  /** What its heading says when the mouse rests on it. */
  hint?: string;
  /** The order after one click on its heading. */
  order(a: Item, b: Item): number;
  cell(item: Item): HTMLElement;
}

export function largestFirst<Item>(...values: ((item: Item) => number)[]): Column<Item>["order"] {
  return (a, b) => values.reduce((order, value) => order || value(b) - value(a), 0);
}

const HINTS = { self: "in it alone", total: "in it and in all that it calls" };
const otherThan = (part: keyof Cost) => (part === "self" ? "total" : "self");

/** Over a bar that is full at `most`. */
function shareColumn({ profile, total }: Selection, part: keyof Cost, most: number): Column<Figures> {
  return {
    name: part,
    title: part,
    hint: `The share of the selection that is ${HINTS[part]}`,
    order: largestFirst(
      (each) => each[part],
      (each) => each[otherThan(part)],
    ),
    cell({ [part]: weight }) {
      if (weight === 0) return element("td", part);
      const cell = element("td", `number bar ${part}`, percent(weight, total));
      cell.style.setProperty("--part", `${(100 * weight) / (most || 1)}%`);
      return titled(amount(profile.data, weight), cell);
    },
  };
}

const WAITING: Column<Figures> = {
  name: "waiting",
  title: "waiting",
  hint: "The part of its total that was off the CPU",
  order: largestFirst(({ waiting }) => waiting!.total),
  cell: ({ waiting, total }) =>
    element("td", "number waiting", !!waiting?.total && percent(waiting.total, total)),
};

function countColumn(unit: string, part: keyof Cost): Column<Figures> {
  return {
    name: "count",
    title: unit,
    hint: `The ${unit} ${HINTS[part]}`,
    order: largestFirst((each) => each[part]),
    cell: ({ [part]: weight }) => element("td", "number", weight !== 0 && figure(weight, unit)),
  };
}

function changeColumns({ profile: { data } }: Selection, parts: (keyof Cost)[]): Column<Figures>[] {
  const size = (part: keyof Cost) => (figures: Figures) => {
    const { before, after } = changeOf(data, figures, part);
    return Math.abs(after - before);
  };
  const cell = (part: keyof Cost, text: typeof verdict, title: typeof verdict) => (figures: Figures) => {
    const change = changeOf(data, figures, part);
    const kind = text === verdict ? "verdict" : part;
    if (change.before + change.after === 0) return element("td", kind);
    return titled(title(change), element("td", `number ${kind} ${toneOf(change)}`, text(change)));
  };
  const growth = (figures: Figures) => figures.total / (changeOf(data, figures, "total").before || 1e-9);
  return [
    ...parts.map((part) => ({
      name: part,
      title: `Δ ${part}`,
      hint: `How many more ${data.unit} are ${HINTS[part]}; ≈ is within sampling noise`,
      order: largestFirst(size(part), size(otherThan(part))),
      cell: cell(part, difference, fromTo),
    })),
    {
      name: "verdict",
      title: "change",
      hint: "How its total changed",
      order: largestFirst(growth, size("total")),
      cell: cell("total", verdict, describeChange),
    },
  ];
}

/** A bar is full at `most`. */
export function figureColumns(
  selection: Selection,
  most: Cost,
  totals = true,
  counted: keyof Cost = "self",
): Column<Figures>[] {
  const { data, flat } = selection.profile;
  const parts: (keyof Cost)[] = totals && !flat ? ["self", "total"] : ["self"];
  if (data.base) return changeColumns(selection, parts);
  const columns = parts.map((part) => shareColumn(selection, part, most[part]));
  if (data.wall && totals) columns.push(WAITING);
  if (data.unit !== "samples") columns.push(countColumn(data.unit, counted));
  return columns;
}
