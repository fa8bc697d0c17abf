import { ListingData } from "./data";
import { button, element, titled } from "./dom";
import { difference, percent, toneOf } from "./format";
import { FunctionCosts, Ledger } from "./function_costs";
import { shortName } from "./names";
import { Place, Profile } from "./profile";
import { NO_COST, Selection } from "./selection";
import { changeOf, Figures, Sides } from "./sides";
import { NO_PLACE, Update } from "./state";

type Pick = (costs: FunctionCosts) => Ledger | undefined;

/** All that is known of the function in the source pane. */
export class OpenedFunction {
  readonly profile: Profile;
  readonly costs: Sides<FunctionCosts>;
  readonly listings: ListingData[];
  readonly machineCode: ListingData[];
  /** Its sampled lines, the costliest first. */
  readonly lines: (Place & { site: number })[];

  constructor(
    readonly selections: Sides<Selection>,
    readonly fn: number,
    readonly update: Update,
  ) {
    const profile = (this.profile = selections.now.profile);
    this.costs = selections.map((selection) => new FunctionCosts(selection, fn));
    this.listings = profile.data.listings.filter((listing) => listing.fn === fn);
    this.machineCode = profile.details.machineCode.filter((listing) => listing.fn === fn);
    this.lines = this.keys((costs) => costs.lines).map((site) => ({ ...profile.placeOfSite(site), site }));
  }

  /** The keys of one of its ledgers: first the heaviest, or in a comparison the one that changed most. */
  keys(pick: Pick): number[] {
    const size = (key: number) => {
      const { before, after } = changeOf(this.profile.data, this.figures(pick, key), "total");
      return Math.abs(after - before);
    };
    const keys = new Set(this.costs.both().flatMap((costs) => pick(costs)?.heaviestFirst() ?? []));
    return this.costs.before ? [...keys].sort((a, b) => size(b) - size(a)) : [...keys];
  }

  figures(pick: Pick, key: number): Figures {
    return this.costs.figures((costs) => pick(costs)?.get(key) ?? NO_COST);
  }

  /** Opens another function, or one of its lines. It shows a share, or in a comparison the change. */
  link(to: { fn: number } | Place, figures: Figures, room: number, remark = ""): HTMLElement {
    const { data } = this.profile;
    const change = changeOf(data, figures, "total");
    const figure = figures.before
      ? element("span", toneOf(change), ` ${difference(change)}${remark}`)
      : element("span", "faint", ` ${percent(figures.total, this.selections.now.total)}${remark}`);
    const name = data.functions[to.fn];
    const open = () => this.update({ ...NO_PLACE, ...to, match: 0 });
    return titled(name, button("link", open, shortName(name, room), figure));
  }
}
