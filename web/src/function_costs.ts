import { Cost, Selection } from "./profile";

/** Costs by key, for frames that are added in depth-first order. Recursion counts once in a total. */
export class Ledger<Key> {
  private readonly entries = new Map<Key, Cost & { countedUntil: number }>();

  constructor(private readonly selection: Selection) {}

  add(key: Key, frame: number): void {
    const { frames, profile } = this.selection;
    let entry = this.entries.get(key);
    if (!entry) this.entries.set(key, (entry = { self: 0, total: 0, countedUntil: 0 }));
    entry.self += frames.self[frame];
    if (frame < entry.countedUntil) return;
    entry.total += frames.total[frame];
    entry.countedUntil = profile.frameEnd[frame];
  }

  get(key: Key): Cost {
    return this.entries.get(key) ?? { self: 0, total: 0 };
  }

  heaviestFirst(): [Key, Cost][] {
    return [...this.entries].sort(([, a], [, b]) => b.total - a.total);
  }
}

export interface LineCosts {
  cost: Cost;
  callees: Ledger<number>;
  /** The same, as far as they were inlined: a JIT may do so in one tier and not in another. */
  inlined: Ledger<number>;
}

/** Where the time of one function goes, and where it comes from. */
export class FunctionCosts {
  readonly cost: Cost;
  readonly callers: Ledger<number>;
  readonly callees: Ledger<number>;
  readonly bytecodes: Ledger<number>;
  /** By FrameKind. */
  readonly kinds: Ledger<number>;
  /** By file, and then by line. */
  readonly lines = new Map<number, Map<number, LineCosts>>();

  constructor(
    private readonly selection: Selection,
    fn: number,
  ) {
    const { frameSite, frameParent, columns } = selection.profile;
    const { siteFunction, siteInlined } = columns;
    const total = selection.frames.total;
    const isOwn = new Uint8Array(siteFunction.length).map((_, site) => Number(siteFunction[site] === fn));
    const whole = new Ledger<number>(selection);
    const lines = new Ledger<LineCosts>(selection);
    [this.callers, this.callees, this.bytecodes, this.kinds] = [0, 1, 2, 3].map(() => new Ledger(selection));
    for (let frame = 1; frame < frameSite.length; frame++) {
      const site = frameSite[frame];
      const parentSite = frameSite[frameParent[frame]];
      if ((isOwn[site] | isOwn[parentSite]) === 0 || total[frame] === 0) continue;
      if (isOwn[site]) {
        whole.add(0, frame);
        lines.add(this.lineOf(site), frame);
        this.bytecodes.add(columns.siteBytecode[site], frame);
        this.kinds.add(columns.siteKind[site], frame);
        if (parentSite !== 0) this.callers.add(siteFunction[parentSite], frame);
      }
      if (isOwn[parentSite]) {
        this.callees.add(siteFunction[site], frame);
        const line = this.lineOf(parentSite);
        line.callees.add(siteFunction[site], frame);
        if (siteInlined[site]) line.inlined.add(siteFunction[site], frame);
      }
    }
    this.cost = whole.get(0);
    for (const [line, cost] of lines.heaviestFirst()) line.cost = cost;
  }

  private lineOf(site: number): LineCosts {
    const { siteFile, siteLine } = this.selection.profile.columns;
    let file = this.lines.get(siteFile[site]);
    if (!file) this.lines.set(siteFile[site], (file = new Map()));
    let line = file.get(siteLine[site]);
    if (!line) {
      line = {
        cost: { self: 0, total: 0 },
        callees: new Ledger(this.selection),
        inlined: new Ledger(this.selection),
      };
      file.set(siteLine[site], line);
    }
    return line;
  }
}
