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
  /** The class that an own line allocates most of. */
  class?: number;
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

/** How each own line divides among the `count` values of a column. */
function partsOfLines(
  { profile, leaves }: Selection,
  column: "leafVia" | "leafClass",
  count: number,
): [ownLine: number, part: number, weight: number][] {
  const { leafOwn, [column]: parts } = profile.columns;
  const weights = new Map<number, number>();
  leaves.forEach((weight, leaf) => {
    const key = leafOwn[leaf] * count + parts[leaf];
    if (weight !== 0 && parts[leaf] !== 0) weights.set(key, (weights.get(key) ?? 0) + weight);
  });
  return [...weights].map(([key, sum]) => [Math.floor(key / count), key % count, sum]);
}

/** The rows after the sites are those of the samples without an own line. */
function byOwnLine(selections: Sides<Selection>): Grouping {
  const { profile } = selections.now;
  const { data, columns } = profile;
  const sites = columns.siteOwn.length;
  const rowCount = sites + data.functions.length;
  const rowOfLeaf = columns.leafOwn.map((site, leaf) => site || sites + columns.leafVia[leaf]);
  const mainOf = (column: "leafVia" | "leafClass", count: number) =>
    heaviestOf(selections.both().flatMap((side) => partsOfLines(side, column, count)));
  const vias = mainOf("leafVia", data.functions.length);
  const classes = data.classes.length > 1 ? mainOf("leafClass", data.classes.length) : undefined;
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
        const main = classes?.get(row);
        const isFound = (search: Search) =>
          search.hasPlace(place) || search.functions[via ?? 0] === 1 || search.has("classes", main ?? 0);
        return { name: data.functions[place.fn], place, via, class: main, isFound };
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

function costsOfLeaves(rowOfLeaf: Int32Array, rowCount: number): Grouping["costs"] {
  return (selection) => {
    const self = selection.sumBy(rowOfLeaf, rowCount);
    return { self, total: self };
  };
}

function byClass({ now: { profile } }: Sides<Selection>): Grouping {
  const { classes } = profile.data;
  return {
    costs: costsOfLeaves(profile.columns.leafClass, classes.length),
    label: (each) => ({
      name: classes[each] || "[no class]",
      change: each === 0 ? undefined : { ...UNZOOMED, ...NO_PLACE, class: classes[each], by: "" },
      isFound: (search) => search.has("classes", each),
    }),
  };
}

function byWait({ now: { profile } }: Sides<Selection>): Grouping {
  const { waits } = profile.data;
  return {
    costs: costsOfLeaves(profile.columns.leafWait, waits.length),
    label: (wait) => ({
      name: waits[wait],
      change: { ...UNZOOMED, ...NO_PLACE, state: waits[wait], by: "" },
      isFound: (search) => search.has("waits", wait),
    }),
  };
}

const GROUPINGS = {
  own: byOwnLine,
  class: byClass,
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
  const hasClasses = columns.leafClass.subarray(data.firstLeaf, data.endLeaf).some((each) => each !== 0);
  const offered = {
    own: hasOwnCode,
    class: hasClasses,
    function: true,
    line: true,
    opcode,
    handler,
    wait: data.wall,
  };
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
