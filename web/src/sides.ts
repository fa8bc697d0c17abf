import { PageData } from "./data";
import { Cost, Selection } from "./selection";

/** All that is told of a box, a row or a line. */
export interface Figures extends Cost {
  /** The part of it that was off the CPU, if the profile knows. */
  waiting?: Cost;
  /** In a comparison; as recorded, not scaled. */
  before?: Cost;
  /** In a comparison of sampled bytes: that of the difference. */
  variance?: Cost;
}

/** Something worked out for the samples that are shown, for their waiting part, and for the older profile. */
export class Sides<Side> {
  constructor(
    readonly now: Side,
    readonly waiting?: Side,
    readonly before?: Side,
    /** The same once more, with each sample's variance in place of its weight. */
    readonly variance?: Side,
  ) {}

  map<Other>(make: (side: Side) => Other): Sides<Other> {
    const others = [this.waiting, this.before, this.variance].map((side) => side && make(side));
    return new Sides(make(this.now), ...others);
  }

  /** The profiles, the newer first. */
  both(): Side[] {
    return this.before ? [this.now, this.before] : [this.now];
  }

  figures(costIn: (side: Side) => Cost): Figures {
    const { now, waiting, before, variance } = this.map(costIn);
    return { self: now.self, total: now.total, waiting, before, variance };
  }
}

export function sidesOf(selection: Selection): Sides<Selection> {
  const { data, columns } = selection.profile;
  const firstOld = data.base?.firstLeaf;
  if (firstOld === undefined) {
    return new Sides(
      selection,
      data.wall ? selection.where((leaf) => columns.leafWait[leaf] !== 0) : undefined,
    );
  }
  const [now, before] = [false, true].map((old) => selection.where((leaf) => leaf >= firstOld === old));
  const { scale, varianceUnits: units } = data.base!;
  const varianceOf = (leaf: number) =>
    columns.leafVariance[leaf] * (leaf < firstOld ? units![0] : units![1] * scale ** 2);
  return new Sides(now, undefined, before, units && selection.weighedBy(varianceOf));
}

export interface Change {
  before: number;
  after: number;
  /** Chance explains it, by the same rule as in `hotline diff`. */
  noise: boolean;
  unit?: string;
}

export function changeOf({ base, unit }: PageData, figures: Figures, part: keyof Cost): Change {
  const scale = base?.scale ?? 1;
  const [before, after] = [(figures.before?.[part] ?? 0) * scale, figures[part]];
  const variance = unit === "samples" ? after + before * scale : (figures.variance?.[part] ?? 0);
  return { before, after, noise: Math.abs(after - before) < 3 * Math.sqrt(variance), unit };
}
