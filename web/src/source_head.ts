// What stands above a function's source: its name, place, figures, callers and callees, and what is missing.

import { byId, element, fill, titled } from "./dom";
import { amount, count, describeChange, fromTo, joined, percent } from "./format";
import { OpenedFunction } from "./opened_function";
import { Palette } from "./palette";
import { Place } from "./profile";
import { changeOf } from "./sides";

const MOST_NEIGHBOURS = 12;
const ROOM_FOR_A_NAME = 230;
/** In the order of FrameKind. */
const FRAME_KINDS = ["", "interpreted", "C1", "C2", "compiled", "built in", "stub"];

function factsOf({ profile, selections, costs, fn }: OpenedFunction, palette: Palette): string {
  const { data, columns, flat } = profile;
  const figures = costs.figures(({ cost }) => cost);
  const [self, total] = [changeOf(data, figures, "self"), changeOf(data, figures, "total")];
  if (figures.before)
    return joined([palette.kindOf(fn), `self ${fromTo(self)}`, `total ${describeChange(total)}`]);
  const { kinds } = costs.now;
  const tiers = kinds.heaviestFirst().filter((kind) => FRAME_KINDS[kind]);
  const calls = columns.functionCalls[fn];
  return joined([
    palette.kindOf(fn),
    data.unit !== "samples" && amount(data, figures.total),
    calls !== 0 && `${count(calls)} call${calls === 1 ? "" : "s"}`,
    `self ${percent(figures.self, selections.now.total)}`,
    !flat && `total ${percent(figures.total, selections.now.total)}`,
    !!figures.waiting?.total && `${percent(figures.waiting.total, figures.total)} waiting`,
    ...tiers.map((kind) => `${FRAME_KINDS[kind]} ${percent(kinds.get(kind).total, figures.total)}`),
  ]);
}

function neighbours(opened: OpenedFunction, kind: "callers" | "callees"): (HTMLElement | false)[] {
  const all = opened.keys((costs) => costs[kind]);
  const callingLines = kind === "callers" ? opened.keys((costs) => costs.callingLines) : [];
  const places = callingLines.map((site) => opened.profile.placeOfSite(site));
  const link = (fn: number) =>
    opened.link(
      places.find((place) => place.fn === fn) ?? { fn },
      opened.figures((costs) => costs[kind], fn),
      ROOM_FOR_A_NAME,
    );
  const rest = all.length - MOST_NEIGHBOURS;
  return [
    ...all.slice(0, MOST_NEIGHBOURS).map(link),
    (rest > 0 || all.length === 0) && element("span", "faint", rest > 0 ? `${rest} more` : "none"),
  ];
}

function noticesOf({ profile, listings, machineCode, lines, fn }: OpenedFunction, instructions: boolean) {
  const { data, columns } = profile;
  const hasInstructions = [...listings, ...machineCode].some((listing) => listing.instructions?.length);
  return [
    lines.length === 0 && "This function has no samples in what is selected.",
    listings.some((listing) => listing.newer) &&
      "This file is newer than the code that ran, so its lines may have moved.",
    data.noSource[columns.functionNoSource[fn]],
    instructions && !hasInstructions && data.noInstructions,
  ];
}

export function showSourceHead(
  opened: OpenedFunction,
  marked: Place,
  palette: Palette,
  instructions: boolean,
) {
  const { profile, fn } = opened;
  const name = profile.data.functions[fn];
  fill(titled(name, byId("source-name")), [name]);
  fill(byId("source-place"), [element("bdi", "", profile.path(marked))]);
  byId("copy").hidden = marked.file === 0;
  fill(byId("copy"), ["Copy"]);
  fill(byId("source-facts"), [factsOf(opened, palette)]);
  byId("neighbours").hidden = profile.flat;
  for (const kind of ["callers", "callees"] as const) fill(byId(kind), neighbours(opened, kind));
  fill(byId("source-notice"), [noticesOf(opened, instructions).filter(Boolean).join(" ")]);
}

/** navigator.clipboard is missing from a page that comes over plain HTTP, as from many a build server. */
export function copyPlace(): void {
  getSelection()!.selectAllChildren(byId("source-place"));
  if (document.execCommand("copy")) fill(byId("copy"), ["Copied"]);
}
