import { Box } from "./flame_tree";

export const ROW = 19;
const NARROWEST = 0.6;
const READABLE = 84;
const REST = 130;

export interface Placed {
  box: Box;
  x: number;
  width: number;
  /** Its children that are drawn. */
  children: Box[];
  /** Those that are too narrow. Left blank, they would look like its own time. */
  slivers?: { x: number; width: number };
}

export interface Layout {
  rows: Placed[][];
  /** The button that stands for the zoomed box's other children, if only some of them fill the width. */
  rest?: { x: number; width: number; skip: number; label: string };
}

/** How many of `boxes`, the heaviest first, can share `width` so that each has room for a name. */
function readableAmong(boxes: Box[], width: number): number {
  let sum = 0;
  const count = boxes.findIndex(({ total }) => total * width < READABLE * (sum += total));
  return count < 0 ? boxes.length : Math.max(count, 1);
}

function isMostlyNameless(zoom: Box, width: number): boolean {
  const narrow = zoom.children().filter(({ total }) => total * width < (READABLE / 2) * zoom.total);
  return narrow.reduce((sum, { total }) => sum + total, 0) > zoom.total / 2;
}

/** With `skip`, children of `zoom` that are mostly too narrow for names are shown a few at a time. */
export function layOut(zoom: Box, width: number, lastRow: number, skip?: number): Layout {
  const layout: Layout = { rows: zoom.lineage().map((box) => [{ box, x: 0, width, children: [] }]) };
  const { rows } = layout;
  let first = zoom.children();
  let scale = width / zoom.total;
  if (skip !== undefined && isMostlyNameless(zoom, width)) {
    const remaining = first.slice(skip < first.length ? skip : 0);
    first = remaining.slice(0, readableAmong(remaining, width - REST));
    scale = (width - REST) / first.reduce((sum, { total }) => sum + total, 0);
    const more = remaining.length - first.length;
    const [next, label] = more ? [zoom.children().length - more, `${more} more ›`] : [0, "‹ the heaviest"];
    layout.rest = { x: width - REST, width: REST, skip: next, label };
  }
  while (rows.length <= lastRow) {
    const row: Placed[] = [];
    for (const parent of rows[rows.length - 1]) {
      let x = parent.x;
      for (const box of parent.box === zoom ? first : parent.box.children()) {
        if (box.total * scale < NARROWEST) break;
        parent.children.push(box);
        row.push({ box, x, width: box.total * scale, children: [] });
        x += box.total * scale;
      }
      if (parent.children.length < parent.box.children().length && !(layout.rest && parent.box === zoom))
        parent.slivers = { x, width: parent.x + parent.box.calleeTotal() * scale - x };
    }
    if (row.length === 0) break;
    rows.push(row);
  }
  return layout;
}
