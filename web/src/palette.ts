import { cssValue } from "./dom";
import { Profile } from "./profile";
import { Change } from "./sides";

/** A number from -1 to 1 that is always the same for a text. */
function jitter(text: string): number {
  let hash = 7;
  for (let i = 0; i < Math.min(text.length, 80); i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return (hash >>> 16) / 32768 - 1;
}

/** The colours of boxes in the theme that holds when it is made. A runtime is a hue; libraries are pale. */
export class Palette {
  readonly text = cssValue("--box-text");
  readonly muted = cssValue("--box-muted");
  readonly match = cssValue("--match");
  readonly aboveMatch = cssValue("--above-match");
  readonly waiting = cssValue("--waiting");
  private readonly dark = cssValue("--dark") === "1";

  constructor(private readonly profile: Profile) {}

  runtime(runtime: number, pale = false, shift = 0): string {
    const [saturation, lightness] = this.dark ? (pale ? [18, 23] : [66, 36]) : pale ? [38, 87] : [68, 69];
    const hue = this.profile.data.runtimes[runtime].hue + shift * 8;
    return `hsl(${hue} ${runtime === 0 ? 8 : saturation}% ${lightness + shift * 3}%)`;
  }

  isLibrary(fn: number): boolean {
    return this.profile.hasOwnCode && this.profile.columns.functionOwn[fn] === 0;
  }

  ofFunction(fn: number): string {
    const { columns, data } = this.profile;
    return this.runtime(columns.functionRuntime[fn], this.isLibrary(fn), jitter(data.functions[fn]));
  }

  /** What its colour says, in words. */
  kindOf(fn: number): string {
    const { columns, data } = this.profile;
    return data.runtimes[columns.functionRuntime[fn]].name + (columns.functionOwn[fn] ? ", own code" : "");
  }

  /** Red for more and blue for less; the larger the part that changed, the stronger. */
  ofChange({ before, after, noise }: Change): string {
    if (noise || Math.round(before) === Math.round(after)) return this.muted;
    const strength = Math.sqrt(Math.abs(after - before) / Math.max(after, before));
    const lightness = this.dark ? 24 + 22 * strength : 90 - 26 * strength;
    return `hsl(${after > before ? 2 : 215} ${this.dark ? 62 : 88}% ${lightness}%)`;
  }
}
