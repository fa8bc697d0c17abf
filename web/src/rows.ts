import { Change, Comparison } from "./comparison";
import { Cost, Costs, Selection } from "./profile";

export const KEYS = ["function", "line", "opcode", "handler"] as const;
export type Key = (typeof KEYS)[number];

export interface Row extends Cost {
  name: string;
  place: string;
  /** What a click opens; 0 for nothing. */
  fn: number;
  line: number;
  calls: number;
  /** Of `self`, in a comparison. */
  change?: Change;
}

type Label = Pick<Row, "name"> & Partial<Row>;

function rowsOf(costs: Costs, label: (row: number) => Label): Row[] {
  const rows: Row[] = [];
  costs.total.forEach((total, row) => {
    if (total !== 0)
      rows.push({ place: "", fn: 0, line: 0, calls: 0, self: costs.self[row], total, ...label(row) });
  });
  return rows;
}

function functionRows(selection: Selection): Row[] {
  const { profile } = selection;
  return rowsOf(selection.functions(), (fn) => ({
    name: profile.data.functions[fn],
    place: profile.place(fn),
    fn,
    calls: profile.columns.functionCalls[fn],
  }));
}

function comparedRows(selection: Selection, comparison: Comparison): Row[] {
  const others = new Map(functionRows(comparison.other).map((row) => [row.fn, row]));
  const rows = functionRows(selection);
  for (const row of rows) {
    const twin = comparison.twins[row.fn];
    const other = twin === 0 && row.fn !== 0 ? undefined : others.get(twin);
    if (other) others.delete(twin);
    row.change = comparison.change(row.self, other?.self ?? 0);
  }
  for (const row of others.values()) {
    rows.push({ ...row, fn: 0, self: 0, total: 0, calls: 0, change: comparison.change(0, row.self) });
  }
  return rows;
}

function lineRows(selection: Selection): Row[] {
  const { profile } = selection;
  const { siteFunction, siteFile, siteLine } = profile.columns;
  const firstSites = new Map<string, number>();
  const rowOfSite = siteFunction.map((fn, site) => {
    const key = `${fn} ${siteFile[site]} ${siteLine[site]}`;
    if (!firstSites.has(key)) firstSites.set(key, site);
    return firstSites.get(key)!;
  });
  return rowsOf(selection.tally(rowOfSite, rowOfSite.length), (site) => ({
    name: profile.data.functions[siteFunction[site]],
    place: profile.place(siteFunction[site], siteFile[site], siteLine[site]),
    fn: siteFunction[site],
    line: siteLine[site],
  }));
}

/** A click on an instruction opens the line where it costs most. */
function instructionRows(selection: Selection, labelOfSite: Int32Array): Row[] {
  const { data, columns } = selection.profile;
  const sites = selection.tally(
    labelOfSite.map((label, site) => label && site),
    labelOfSite.length,
  );
  const hottest = new Int32Array(data.labels.length);
  labelOfSite.forEach((label, site) => {
    if (label && (hottest[label] === 0 || sites.self[site] > sites.self[hottest[label]]))
      hottest[label] = site;
  });
  return rowsOf(selection.tally(labelOfSite, data.labels.length), (label) => ({
    name: data.labels[label] || "[native code]",
    fn: columns.siteFunction[hottest[label]],
    line: columns.siteLine[hottest[label]],
  }));
}

export function aggregate(selection: Selection, key: Key, comparison?: Comparison): Row[] {
  const { siteOpcode, siteHandler } = selection.profile.columns;
  if (key === "line") return lineRows(selection);
  if (key !== "function") return instructionRows(selection, key === "opcode" ? siteOpcode : siteHandler);
  return comparison ? comparedRows(selection, comparison) : functionRows(selection);
}
