import { Columns, Details, PageData } from "./data";
import { Shape, withoutLibraries } from "./shape";

/** A line of a function. An include can put it in another file than the function's own. */
export interface Place {
  fn: number;
  file: number;
  line: number;
}

/** The frames of all stacks as one tree, in depth-first order and with its root at 0. */
export class Profile {
  readonly frameParent: Int32Array;
  /** The first frame that is not beneath it. */
  readonly frameEnd: Int32Array;
  readonly frameSite: Int32Array;
  readonly leafFrame: Int32Array;
  /** No frame has a caller, as in an exact count. */
  readonly flat: boolean;
  readonly hasOwnCode: boolean;
  private readonly whole: Shape;
  private folded?: Shape;
  private lineSites?: Int32Array;

  constructor(
    readonly data: PageData,
    readonly columns: Columns,
    readonly details: Details,
  ) {
    const { frameRise, frameSite, frameFold, siteFunction, nodeFlags, leafStep, functionOwn } = columns;
    const frames = frameSite.length + 1;
    const parents = (this.frameParent = new Int32Array(frames));
    const ends = (this.frameEnd = new Int32Array(frames).fill(frames));
    const nodeOf = new Int32Array(frames);
    const shape = (this.whole = new Shape(nodeFlags, leafStep.length));
    this.frameSite = new Int32Array(frames);
    this.frameSite.set(frameSite, 1);
    for (let frame = 1; frame < frames; frame++) {
      let parent = frame - 1;
      for (let rise = frameRise[frame - 1]; rise > 0; rise--, parent = parents[parent]) ends[parent] = frame;
      parents[frame] = parent;
      const fold = frameFold[frame - 1];
      nodeOf[frame] = fold
        ? shape.size - fold
        : shape.add(nodeOf[parent], siteFunction[frameSite[frame - 1]]);
    }
    this.leafFrame = new Int32Array(leafStep.length);
    for (let leaf = 0, frame = 0; leaf < leafStep.length; leaf++)
      shape.leafNode[leaf] = nodeOf[(this.leafFrame[leaf] = frame += leafStep[leaf])];
    this.flat = parents.every((parent) => parent === 0);
    this.hasOwnCode = functionOwn.includes(1);
  }

  shape(foldLibraries: boolean): Shape {
    if (!foldLibraries || !this.hasOwnCode) return this.whole;
    return (this.folded ??= withoutLibraries(this.whole, this.columns));
  }

  /** Calls `visit` with each cell and the range of its entries, by thread and then by time. */
  forEachCell(visit: (thread: number, slice: number, first: number, end: number) => void): void {
    const { cellStep, cellSize } = this.columns;
    const slices = this.data.slices;
    for (let i = 0, id = 0, entry = 0; i < cellStep.length; entry += cellSize[i++]) {
      id += cellStep[i];
      visit(Math.floor(id / slices), id % slices, entry, entry + cellSize[i]);
    }
  }

  /** For each site, the first one that is on the same line of the same function. */
  lineOfSite(): Int32Array {
    const { siteFunction, siteFile, siteLine } = this.columns;
    const byLine = new Map<number, Map<number, number>>();
    return (this.lineSites ??= siteFunction.map((fn, site) => {
      const key = fn * this.data.files.length + siteFile[site];
      let firstSites = byLine.get(siteLine[site]);
      if (!firstSites) byLine.set(siteLine[site], (firstSites = new Map()));
      return firstSites.get(key) ?? firstSites.set(key, site).get(key)!;
    }));
  }

  placeOfSite(site: number): Place {
    const { siteFunction, siteFile, siteLine } = this.columns;
    return { fn: siteFunction[site], file: siteFile[site], line: siteLine[site] };
  }

  declarationOf(fn: number): Place {
    return { fn, file: this.columns.functionFile[fn], line: this.columns.functionLine[fn] };
  }

  /** Its file and line, or else its module. */
  label({ fn, file, line }: Place, files = this.data.files): string {
    if (file === 0) return this.data.labels[this.columns.functionModule[fn]];
    return line === 0 ? files[file] : `${files[file]}:${line}`;
  }

  /** The same, as an editor takes it. */
  path(place: Place): string {
    return this.label(place, this.details.paths);
  }
}
