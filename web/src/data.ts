// What src/view writes into the page.

export interface PageData {
  title: string;
  aboutSource: string;
  profile: ProfileData;
  /** `twins` gives, for each function of `profile`, its number in the base, or 0. */
  base?: { profile: ProfileData; scale: number; twins: number[] };
}

export interface ProfileData {
  unit: string;
  facts: string[];
  warnings: string[];
  notes: string[];
  wall: boolean;
  /** 0 if the samples have no times. */
  seconds: number;
  slices: number;
  marks: { slice: number; thread: number; text: string }[];
  lossySlices: number[];
  threads: string[];
  functions: string[];
  files: string[];
  /** Opcodes, handlers and modules. */
  labels: string[];
  listings?: ListingData[];
  columns: Record<ColumnName, { size: number; least: number; width: number }>;
  packed: string;
}

export type InstructionData = [line: number, index: number, text: string];

export interface ListingData {
  fn: number;
  file: number;
  lines?: [line: number, text: string][];
  instructions?: InstructionData[];
  newer?: boolean;
}

type WideColumn = "entryWeight" | "functionCalls" | "cellStep" | "siteLine" | "functionLine";
type NarrowColumn =
  // The frames of all stacks, as a tree in depth-first order.
  | "frameRise" // How many levels above the previous frame its parent is.
  | "frameSite"
  | "frameFold" // How far back its flame node is; 0 for a new one.
  | "leafStep" // From one frame in which samples fell to the next.
  | "nodeFlags"
  | `site${"Function" | "File" | "Kind" | "Inlined" | "Bytecode" | "Opcode" | "Handler"}`
  | `function${"File" | "Module" | "Runtime"}`
  // A cell is (thread * 2 + waiting) * slices + slice. Its entries are its leaves, with their weights.
  | "cellSize"
  | "entryStep";
type ColumnName = WideColumn | NarrowColumn;
export type Columns = Record<WideColumn, Float64Array> & Record<NarrowColumn, Int32Array>;

const WIDE: WideColumn[] = ["entryWeight", "functionCalls", "cellStep", "siteLine", "functionLine"];

// Debian's TypeScript is older than this class.
declare const DecompressionStream: new (format: "gzip") => TransformStream<Uint8Array, Uint8Array>;

async function inflate(base64: string): Promise<Uint8Array> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body!.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Adds to each value its byte of one plane. */
function addPlane(values: Int32Array | Float64Array, plane: Uint8Array, scale: number): void {
  for (let i = 0; i < values.length; i++) values[i] += plane[i] * scale;
}

export async function unpack(data: ProfileData): Promise<Columns> {
  const bytes = await inflate(data.packed);
  const columns: Record<string, Int32Array | Float64Array> = {};
  let at = 0;
  for (const [name, { size, least, width }] of Object.entries(data.columns)) {
    columns[name] = (WIDE.includes(name as WideColumn) ? new Float64Array(size) : new Int32Array(size)).fill(
      least,
    );
    for (let byte = 0; byte < width; byte++, at += size)
      addPlane(columns[name], bytes.subarray(at), 256 ** byte);
  }
  return columns as Columns;
}
