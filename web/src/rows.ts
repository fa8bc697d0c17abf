import { Place, Profile } from "./profile";
import { Search } from "./search";
import { Costs, Selection } from "./selection";
import { Figures, Sides } from "./sides";
import { NO_PLACE, State, UNZOOMED } from "./state";

export interface Label {
  name: string;
  /** What a click opens. */
  place?: Place;
  /** What a click changes besides. */
  change?: Partial<State>;
  calls?: number;
  /** The function that takes most of an own line's time. */
  via?: number;
  /** Whether a search finds it, if that is not up to its place. */
  isFound?: (search: Search) => boolean;
}

export type Row = Figures & Label;

/** How a tab divides the samples. */
interface Grouping {
  costs(selection: Selection): Costs;
  label(row: number): Label;
}

/** The row of each group that is worth the most. */
function heaviestOf(weights: Iterable<[group: number, row: number, weight: number]>): Map<number, number> {
  const [rows, most] = [new Map<number, number>(), new Map<number, number>()];
  for (const [group, row, weight] of weights) {
    if (weight <= (most.get(group) ?? 0)) continue;
    rows.set(group, row);
    most.set(group, weight);
  }
  return rows;
}

function viaWeights({ profile, leaves }: Selection): [ownLine: number, via: number, weight: number][] {
  const { leafOwn, leafVia } = profile.columns;
  const functions = profile.data.functions.length;
  const weights = new Map<number, number>();
  leaves.forEach((weight, leaf) => {
    const key = leafOwn[leaf] * functions + leafVia[leaf];
    if (weight !== 0 && leafVia[leaf] !== 0) weights.set(key, (weights.get(key) ?? 0) + weight);
  });
  return [...weights].map(([key, sum]) => [Math.floor(key / functions), key % functions, sum]);
}

/** The rows after the sites are those of the samples without an own line. */
function byOwnLine(selections: Sides<Selection>): Grouping {
  const { profile } = selections.now;
  const { data, columns } = profile;
  const sites = columns.siteOwn.length;
  const rowCount = sites + data.functions.length;
  const rowOfLeaf = columns.leafOwn.map((site, leaf) => site || sites + columns.leafVia[leaf]);
  const vias = heaviestOf(selections.both().flatMap(viaWeights));
  return {
    costs(selection) {
      const self = selection.sumBy(rowOfLeaf, rowCount);
      // Only a change and a waiting part are told of its total.
      if (!data.base && !data.wall) return { self, total: self };
      const { total } = selection
        .where((leaf) => columns.leafOwn[leaf] !== 0)
        .tally(columns.siteOwn, rowCount);
      total[0] = 0;
      total.set(self.subarray(sites), sites);
      return { self, total };
    },
    label(row) {
      if (row < sites) {
        const [place, via] = [profile.placeOfSite(row), vias.get(row)];
        const isFound = (search: Search) => search.hasPlace(place) || search.functions[via ?? 0] === 1;
        return { name: data.functions[place.fn], place, via, isFound };
      }
      const name = data.functions[row - sites];
      const activity = data.activities.includes(name) ? name : "";
      const change = { ...UNZOOMED, ...NO_PLACE, activity, by: "function" };
      return { name, change, isFound: (search) => search.functions[row - sites] === 1 };
    },
  };
}

function byFunction({ now: { profile } }: Sides<Selection>): Grouping {
  const { data, columns } = profile;
  return {
    costs: (selection) => selection.tally(columns.siteFunction, data.functions.length),
    label: (fn) => ({
      name: data.functions[fn],
      place: fn === 0 ? undefined : profile.declarationOf(fn),
      change: { file: -1, line: -1 },
      calls: columns.functionCalls[fn],
      isFound: (search) => search.functions[fn] === 1,
    }),
  };
}

function byLine({ now: { profile } }: Sides<Selection>): Grouping {
  const rowOfSite = profile.lineOfSite();
  return {
    costs: (selection) => selection.tally(rowOfSite, rowOfSite.length),
    label: (site) => ({
      name: profile.data.functions[profile.columns.siteFunction[site]],
      place: site === 0 ? undefined : profile.placeOfSite(site),
    }),
  };
}

/** A click on an instruction opens the line where it costs most. */
function byInstruction({ now }: Sides<Selection>, column: "siteOpcode" | "siteHandler"): Grouping {
  const { profile } = now;
  const labels = profile.columns[column];
  const { total } = now.tally(
    labels.map((label, site) => label && site),
    labels.length,
  );
  const hottest = heaviestOf([...labels].map((label, site) => [label, site, label && total[site]]));
  return {
    costs: (selection) => selection.tally(labels, profile.data.labels.length),
    label: (label) => ({
      name: profile.data.labels[label] || "[native code]",
      place: hottest.has(label) ? profile.placeOfSite(hottest.get(label)!) : undefined,
      change: hottest.has(label) ? { instructions: true } : undefined,
      isFound: (search) => search.has("labels", label),
    }),
  };
}

function byWait({ now: { profile } }: Sides<Selection>): Grouping {
  const { waits } = profile.data;
  return {
    costs(selection) {
      const self = selection.sumBy(profile.columns.leafWait, waits.length);
      return { self, total: self };
    },
    label: (wait) => ({
      name: waits[wait],
      change: { ...UNZOOMED, ...NO_PLACE, state: waits[wait], by: "" },
      isFound: (search) => search.has("waits", wait),
    }),
  };
}

const GROUPINGS = {
  own: byOwnLine,
  function: byFunction,
  line: byLine,
  opcode: (selections: Sides<Selection>) => byInstruction(selections, "siteOpcode"),
  handler: (selections: Sides<Selection>) => byInstruction(selections, "siteHandler"),
  wait: byWait,
};
export type Key = keyof typeof GROUPINGS;

/** The keys that make sense for a profile. */
export function keysOf({ data, columns, hasOwnCode }: Profile): Key[] {
  const has = (labels: Int32Array) =>
    labels.some((label) => label !== 0 && !data.labels[label].startsWith("["));
  const [opcode, handler] = [columns.siteOpcode, columns.siteHandler].map(has);
  const offered = { own: hasOwnCode, function: true, line: true, opcode, handler, wait: data.wall };
  return (Object.keys(GROUPINGS) as Key[]).filter((key) => offered[key]);
}

/** Every row that has a cost in either profile. */
export function aggregate(selections: Sides<Selection>, key: Key): Row[] {
  const { costs, label } = GROUPINGS[key](selections);
  const sides = selections.map(costs);
  const rows: Row[] = [];
  sides.now.total.forEach((total, row) => {
    if (total === 0 && !sides.before?.total[row]) return;
    const figures = sides.figures((side) => ({ self: side.self[row], total: side.total[row] }));
    if (key === "own" && figures.self === 0 && !figures.before?.self) return;
    rows.push(Object.assign(figures, label(row)));
  });
  return rows;
}
