// All that the user has chosen. It lives in the URL's fragment, so Back, reloading and links work.

const DEFAULTS = {
  /** The functions from the root to the box that fills the width, joined by dots. */
  zoom: "",
  invert: false,
  search: "",
  from: 0,
  to: Infinity,
  thread: -1,
  state: "",
  by: "function",
  /** A column's name; with "-" before it, in the other direction. */
  sort: "",
  /** The function whose source is open, and the line that is marked; -1 and 0 for the hottest. */
  fn: -1,
  line: 0,
  instructions: false,
  /** In a comparison, draw the shape of the older profile. */
  older: false,
  theme: "",
};

export type State = typeof DEFAULTS;
export type Update = (change: Partial<State>, history?: "push" | "replace") => void;

export function readState(): State {
  const given = new URLSearchParams(location.hash.slice(1));
  const state: Record<string, string | number | boolean> = { ...DEFAULTS };
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    const text = given.get(key);
    if (text === null) continue;
    if (typeof fallback === "string") state[key] = text;
    else if (typeof fallback === "boolean") state[key] = text === "true";
    else if (/^\d+$/.test(text)) state[key] = Number(text);
  }
  return state as State;
}

export function writeState(state: State, how: "push" | "replace"): void {
  const changed = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key as keyof State]);
  const url = `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
  if (url === (location.hash || "#")) return;
  if (how === "push") history.pushState(null, "", url);
  else history.replaceState(null, "", url);
}
