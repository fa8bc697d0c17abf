// All that the user has chosen. It lives in the URL's fragment, so Back, reloading and links work.

import { EVERYTHING } from "./selection";

/** Of the graph. Paths are the functions from the root to the box that fills the width, joined by dots. */
export const UNZOOMED = {
  zoom: "",
  /** In the inverted graph, which holds what lies beneath `zoom`. */
  invertedZoom: "",
  /** How many of the heaviest boxes are passed over, where there are too many to read. */
  skip: 0,
  /** Which match of the search is shown, counted from 1. */
  match: 0,
};

/** The function whose source is open, and the line that is marked; -1 for the costliest. */
export const NO_PLACE = { fn: -1, file: -1, line: -1 };

/** What Reset undoes. */
export const UNFILTERED = { ...UNZOOMED, ...EVERYTHING, search: "" };

const DEFAULTS = {
  ...UNFILTERED,
  ...NO_PLACE,
  /** The measure; "" for the first. */
  event: "",
  invert: false,
  fold: false,
  /** The table's tab; "" for own lines, or for functions if there are none or during a search. */
  by: "",
  /** A column's name; with "-" before it, in the other direction. */
  sort: "",
  instructions: false,
  /** In a comparison, draw the shape of the older profile. */
  older: false,
  /** The id of the pane that fills the window. */
  full: "",
  theme: "",
};

export type State = typeof DEFAULTS;
export type History = "push" | "replace";
export type Update = (change: Partial<State>, history?: History) => void;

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

export function writeState(state: State, how: History): void {
  const changed = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key as keyof State]);
  const url = `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
  if (url === (location.hash || "#")) return;
  if (how === "push") history.pushState(null, "", url);
  else history.replaceState(null, "", url);
}
