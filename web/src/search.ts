import { Pattern, Refusal } from "./pattern";
import { Place, Profile } from "./profile";

type Test = (text: string) => boolean;

/** What a search finds among the names, places and activities of a profile. */
export class Search {
  /** Why it was not carried out. Then it finds nothing. */
  readonly refusal?: string;
  /** By function: it, or one of its lines, is found. */
  readonly functions: Uint8Array;
  /** By leaf: something in its stack is found, or its activity or class. */
  readonly leaves: Uint8Array;
  private found!: Record<"functions" | "files" | "labels" | "activities" | "waits" | "classes", boolean[]>;
  /** Of "FILE:LINE". */
  private line?: number;

  constructor(
    private readonly profile: Profile,
    text: string,
  ) {
    try {
      this.lookFor(text);
    } catch (error) {
      if (error instanceof Refusal) this.refusal = error.message;
      else if (!(error instanceof SyntaxError)) throw error;
      this.finds(() => false);
    }
    const { columns, data, frameSite, frameParent, leafFrame } = profile;
    // The bare word "application" is no name, and would add all of it to a search for "cat".
    const activities = data.activities.map((name, i) => name.startsWith("[") && this.found.activities[i]);
    this.functions = Uint8Array.from(this.found.functions, Number);
    const sites = columns.siteFunction.map((fn, site) =>
      site !== 0 && this.hasPlace(profile.placeOfSite(site)) ? (this.functions[fn] = 1) : 0,
    );
    const frames = new Uint8Array(frameSite.length);
    for (let frame = 1; frame < frames.length; frame++)
      frames[frame] = sites[frameSite[frame]] | frames[frameParent[frame]];
    this.leaves = Uint8Array.from(
      leafFrame,
      (frame, leaf) =>
        frames[frame] ||
        Number(activities[columns.leafActivity[leaf]] || this.found.classes[columns.leafClass[leaf]]),
    );
  }

  hasPlace({ fn, file, line }: Place): boolean {
    const { functions, files, labels } = this.found;
    if (functions[fn]) return true;
    return file === 0
      ? labels[this.profile.columns.functionModule[fn]]
      : files[file] && (this.line ?? line) === line;
  }

  has(kind: "labels" | "waits" | "classes", index: number): boolean {
    return this.found[kind][index];
  }

  /** Only text that stands nowhere as it is counts as a regular expression, and "[name]" never does. */
  private lookFor(text: string): void {
    const lower = text.toLowerCase();
    if (this.finds((name) => name.toLowerCase().includes(lower)) || /^\[[^[\]]*\]$/.test(text)) return;
    const [, file, line] = /^(.+?)(?::(\d+))?$/s.exec(lower)!;
    this.found.files = this.profile.details.paths.map((path) => path.toLowerCase().endsWith(file));
    if (this.found.files.includes(true)) {
      this.line = line ? Number(line) : undefined;
    } else {
      const pattern = new Pattern(text);
      this.finds((name) => pattern.test(name));
    }
  }

  private finds(test: Test): boolean {
    const { data } = this.profile;
    const among = (names: string[]) => names.map((name) => name !== "" && test(name));
    this.found = {
      functions: among(data.functions),
      files: among(data.files),
      labels: among(data.labels),
      activities: among(data.activities),
      waits: among(data.waits),
      classes: among(data.classes),
    };
    return Object.values(this.found).some((each) => each.includes(true));
  }
}
