import { Change } from "./comparison";
import { cssValue } from "./dom";
import { Profile } from "./profile";

/** In the order of RuntimeKind. */
export const RUNTIMES = [
  { name: "other", hue: 220, saturation: 8 },
  { name: "native", hue: 27, saturation: 88 },
  { name: "kernel", hue: 205, saturation: 42 },
  { name: "Java", hue: 140, saturation: 46 },
  { name: "PHP", hue: 252, saturation: 68 },
  { name: "Erlang", hue: 345, saturation: 70 },
  { name: "JIT", hue: 178, saturation: 50 },
];

/** In the order of FrameKind. */
export const FRAME_KINDS = ["", "interpreted", "C1", "C2", "compiled", "built in", "stub", "", "", ""];

/** A number from -1 to 1 that is always the same for a text. */
function jitter(text: string): number {
  let hash = 7;
  for (let i = 0; i < Math.min(text.length, 80); i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return (hash >>> 16) / 32768 - 1;
}

/** The colours of boxes in the theme that holds when it is made. */
export class Palette {
  readonly text = cssValue("--box-text");
  readonly muted = cssValue("--box-muted");
  readonly match = cssValue("--match");
  private readonly dark = cssValue("--dark") === "1";

  runtime(runtime: number, shift = 0, inlined = false): string {
    const { hue, saturation } = RUNTIMES[runtime];
    const lightness = (this.dark ? 38 : 71) + shift * 4 + (inlined ? (this.dark ? -9 : 10) : 0);
    return `hsl(${hue + shift * 11} ${saturation * (this.dark ? 0.72 : 1)}% ${lightness}%)`;
  }

  ofFunction(profile: Profile, fn: number, inlined = false): string {
    const name = profile.data.functions[fn];
    return this.runtime(runtimeOf(profile, fn), jitter(name), inlined);
  }

  /** Red for more and blue for less; the larger the part that changed, the stronger. */
  ofChange({ before, after, noise }: Change): string {
    if (noise || Math.round(before) === Math.round(after)) return this.muted;
    const strength = Math.sqrt(Math.abs(after - before) / Math.max(after, before));
    const lightness = this.dark ? 24 + 22 * strength : 90 - 26 * strength;
    return `hsl(${after > before ? 2 : 215} ${this.dark ? 62 : 88}% ${lightness}%)`;
  }
}

/** What is in square brackets is no function of any runtime. A format that has no runtimes looks native. */
export function runtimeOf(profile: Profile, fn: number): number {
  return profile.data.functions[fn].startsWith("[") ? 0 : profile.columns.functionRuntime[fn] || 1;
}
