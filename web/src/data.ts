// What src/view writes into the page.

export interface Overview {
  facts: string[];
  warnings: string[];
  notes: string[];
}

/** Time, or one kind of bytes. All share the tables, and each has leaves of its own. */
export interface Measure extends Overview {
  /** As --event takes it. */
  event: string;
  label: string;
  unit: string;
  /** What was taken as own code, or why nothing was. */
  aboutOwn: string;
  wall: boolean;
  /** The seconds that a sample stands for; 0 for none. */
  period: number;
  firstLeaf: number;
  endLeaf: number;
}

/** It has the fields of the measure that is shown, which main.ts copies in. */
export interface PageData extends Measure {
  title: string;
  measures: Measure[];
  /** Where the timeline starts, and its length, which is 0 if the samples have no times. */
  start: number;
  seconds: number;
  slices: number;
  marks: { slice: number; thread: number; text: string }[];
  lossySlices: number[];
  threads: string[];
  functions: string[];
  /** The ends of their paths, long enough to tell them apart. */
  files: string[];
  /** Opcodes, handlers and modules. */
  labels: string[];
  /** Why a function comes without source, and what to do about it. */
  noSource: string[];
  /** The first is for what belongs to no runtime. */
  runtimes: { name: string; hue: number }[];
  activities: string[];
  /** The activity of threads that wait for work, unless the profile has no other. */
  setAside?: string;
  /** The first is for running. */
  waits: string[];
  /** The first is for none. */
  classes: string[];
  listings: ListingData[];
  /** Why a function may come without instructions. */
  noInstructions: string;
  /** An older profile shares all tables. Its leaves come last, and `scale` makes their weights comparable. */
  base?: Overview & {
    scale: number;
    firstLeaf: number;
    /** For sampled bytes: what leafVariance counts in, for the newer profile and the older. */
    varianceUnits?: [number, number];
  };
  columns: Record<ColumnName, Packing>;
}

interface Packing {
  size: number;
  least: number;
  width: number;
}

/** `key` is a value of siteBytecode or siteAddress, and -1 for a row that has no cost of its own. */
export type InstructionData = [line: number, key: number, text: string];

export interface ListingData {
  fn: number;
  file: number;
  lines?: [line: number, text: string][];
  instructions?: InstructionData[];
  newer?: boolean;
}

/** Text that is packed behind the columns. */
export interface Details {
  /** By file: what an editor can open. */
  paths: string[];
  machineCode: ListingData[];
}

const WIDE = [
  "entryWeight",
  "functionCalls",
  "cellStep",
  "siteLine",
  "functionLine",
  "leafVariance",
] as const;
type WideColumn = (typeof WIDE)[number];
/** These are long, and nearly always fit a byte. */
const SMALL = [
  "frameRise", // How many levels above the previous frame its parent is.
  "nodeFlags",
] as const;
type SmallColumn = (typeof SMALL)[number];
type NarrowColumn =
  // The frames of all stacks, as a tree in depth-first order.
  | "frameSite"
  | "frameFold" // How far back its flame node is; 0 for a new one.
  // A leaf stands for the samples that have one measure, stack, activity, kind of wait and class.
  | "leafStep" // From the previous leaf's innermost frame to its own.
  | "leafOwn" // The site that stands for its own line, or 0.
  | "leafVia" // The function through which it left own code, or 0. Without an own line, its row.
  | `leaf${"Activity" | "Wait" | "Class"}`
  | `site${"Function" | "File" | "Kind" | "Inlined" | "Bytecode" | "Address" | "Opcode" | "Handler"}`
  | "siteOwn" // The site that stands for its line, if that is own code; or 0.
  | `function${"File" | "Module" | "Runtime" | "Own" | "NoSource"}`
  // A cell is thread * slices + slice. Its entries are its leaves, with their weights.
  | "cellSize"
  | "entryStep";
type ColumnName = WideColumn | NarrowColumn | SmallColumn;
export type Columns = Record<WideColumn, Float64Array> &
  Record<NarrowColumn, Int32Array> &
  Record<SmallColumn, Int32Array | Uint8Array>;

function wideColumn(planes: Uint8Array, { size, least, width }: Packing): Float64Array {
  const values = new Float64Array(size).fill(least);
  for (let byte = 0, at = 0, scale = 1; byte < width; byte++, scale *= 256)
    for (let i = 0; i < size; i++) values[i] += planes[at++] * scale;
  return values;
}

/** These have millions of values, so it makes one pass, in integers. A plane that is missing is masked. */
function narrowColumn(planes: Uint8Array, { size, least, width }: Packing): Int32Array {
  const values = new Int32Array(size);
  if (width === 0) return least === 0 ? values : values.fill(least);
  const [second, third, fourth] = [1, 2, 3].map((byte) => (byte < width ? byte * size : 0));
  const mask = (-1 >>> (32 - 8 * Math.min(width, 4))) | 0;
  for (let i = 0; i < size; i++) {
    const high = (planes[second + i] << 8) | (planes[third + i] << 16) | (planes[fourth + i] << 24);
    values[i] = least + ((planes[i] | high) & mask);
  }
  return values;
}

export function unpack(data: PageData, bytes: Uint8Array): [Columns, Details] {
  const columns: Record<string, Uint8Array | Int32Array | Float64Array> = {};
  let at = 0;
  for (const [name, packing] of Object.entries(data.columns)) {
    const planes = bytes.subarray(at, (at += packing.size * packing.width));
    const isAsPacked = SMALL.includes(name as SmallColumn) && packing.width === 1 && packing.least === 0;
    columns[name] = isAsPacked
      ? planes
      : (WIDE.includes(name as WideColumn) ? wideColumn : narrowColumn)(planes, packing);
  }
  return [columns as Columns, JSON.parse(new TextDecoder().decode(bytes.subarray(at)))];
}
