import { Cost, NO_COST, Selection } from "./selection";

/** Costs by key, for frames that are added in depth-first order. Recursion counts once in a total. */
export class Ledger {
  private readonly entries = new Map<number, Cost & { countedUntil: number }>();

  constructor(private readonly selection: Selection) {}

  add(key: number, frame: number): void {
    const { frames, profile } = this.selection;
    let entry = this.entries.get(key);
    if (!entry) this.entries.set(key, (entry = { self: 0, total: 0, countedUntil: 0 }));
    entry.self += frames.self[frame];
    if (frame < entry.countedUntil) return;
    entry.total += frames.total[frame];
    entry.countedUntil = profile.frameEnd[frame];
  }

  get(key: number): Cost {
    return this.entries.get(key) ?? NO_COST;
  }

  heaviestFirst(): number[] {
    return [...this.entries].sort(([, a], [, b]) => b.total - a.total || b.self - a.self).map(([key]) => key);
  }
}

/** Where the time of one function goes, and where it comes from. A line is known by Profile.lineOfSite. */
export class FunctionCosts {
  readonly cost: Cost;
  readonly lines: Ledger;
  readonly callers: Ledger;
  readonly callingLines: Ledger;
  readonly callees: Ledger;
  readonly bytecodes: Ledger;
  /** By FrameKind. */
  readonly kinds: Ledger;
  /** By line. A JIT may inline a callee in one tier and not in another. */
  readonly calls = new Map<number, { callees: Ledger; inlined: Ledger }>();

  constructor(selection: Selection, fn: number) {
    const { frameSite, frameParent, columns } = selection.profile;
    const { siteFunction, siteInlined } = columns;
    const lineOf = selection.profile.lineOfSite();
    const total = selection.frames.total;
    const isIts = new Uint8Array(siteFunction.length).map((_, site) => Number(siteFunction[site] === fn));
    const ledger = () => new Ledger(selection);
    const whole = ledger();
    [this.lines, this.callers, this.callingLines] = [ledger(), ledger(), ledger()];
    [this.callees, this.bytecodes, this.kinds] = [ledger(), ledger(), ledger()];
    for (let frame = 1; frame < frameSite.length; frame++) {
      const site = frameSite[frame];
      const parentSite = frameSite[frameParent[frame]];
      if ((isIts[site] | isIts[parentSite]) === 0 || total[frame] === 0) continue;
      if (isIts[site]) {
        whole.add(0, frame);
        this.lines.add(lineOf[site], frame);
        this.bytecodes.add(columns.siteBytecode[site], frame);
        this.kinds.add(columns.siteKind[site], frame);
      }
      if (isIts[site] && parentSite !== 0) {
        this.callers.add(siteFunction[parentSite], frame);
        this.callingLines.add(lineOf[parentSite], frame);
      }
      if (isIts[parentSite]) {
        this.callees.add(siteFunction[site], frame);
        let calls = this.calls.get(lineOf[parentSite]);
        if (!calls) this.calls.set(lineOf[parentSite], (calls = { callees: ledger(), inlined: ledger() }));
        calls.callees.add(siteFunction[site], frame);
        if (siteInlined[site]) calls.inlined.add(siteFunction[site], frame);
      }
    }
    this.cost = whole.get(0);
  }
}

/** The costs of machine instructions. An address is in one function only, so this serves them all. */
export function addressCosts(selection: Selection): Ledger {
  const { frameSite, columns } = selection.profile;
  const ledger = new Ledger(selection);
  frameSite.forEach(
    (site, frame) => columns.siteAddress[site] && ledger.add(columns.siteAddress[site], frame),
  );
  return ledger;
}
