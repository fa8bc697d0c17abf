import { cssValue } from "./dom";

const OPERATOR = /operator\s*(?:\(\)|[<>=-]+)/.source;
// A dot before a file's extension, a slash before an arity and a colon before a line part no scopes.
const SEPARATOR = /::|\\|\.(?!(?:php|inc|js|py|rb|exs?|so|cold|part|isra|constprop)\b)|[:/#](?=[^\d/])/
  .source;
const TOKENS = new RegExp(`${OPERATOR}|->|(${SEPARATOR})|([<({[])|([>)}\\]])`, "g");

/** Without what directly follows a word in these brackets. A Go receiver or a lone "(…)" follows none. */
function without(name: string, opening: string): string {
  let [kept, from, depth, dropAt] = ["", 0, 0, -1];
  for (const { 0: token, 2: opens, 3: closes, index = 0 } of name.matchAll(TOKENS)) {
    if (opens) {
      if (dropAt < 0 && token === opening && /[^ .:(]/.test(name[index - 1] ?? " ")) {
        kept += name.slice(from, index);
        [from, dropAt] = [index, depth];
      }
      depth++;
    } else if (closes && --depth === dropAt) [from, dropAt] = [index + 1, -1];
  }
  return kept + name.slice(from);
}

/** Ever shorter forms of a name: without template arguments, parameters, and then leading scopes. */
function* formsOf(name: string): Generator<string> {
  yield (name = without(name, "<"));
  yield (name = without(name, "(").replace(/ const\b/g, ""));
  let depth = 0;
  for (const { 0: token, 1: separates, 2: opens, 3: closes, index = 0 } of name.matchAll(TOKENS)) {
    depth += opens ? 1 : closes ? -1 : 0;
    const rest = name.slice(index + token.length);
    if (separates && depth === 0 && /^[^\d]/.test(rest)) yield rest;
  }
}

let ruler: CanvasRenderingContext2D | undefined;
const letterWidths = new Map<string, number>();

/** In pixels, at the size of a box's name. It stops counting beyond `room`. */
function widthOf(text: string, room: number): number {
  if (!ruler) {
    ruler = document.createElement("canvas").getContext("2d")!;
    ruler.font = `12px ${cssValue("--sans")}`;
  }
  let width = 0;
  for (const letter of text) {
    if (!letterWidths.has(letter)) letterWidths.set(letter, ruler.measureText(letter).width);
    if ((width += letterWidths.get(letter)!) > room) break;
  }
  return width;
}

/** Cut to `room` pixels: in the middle, or where there is little room, at the end. */
export function cut(text: string, room: number): string {
  if (widthOf(text, room) <= room) return text;
  for (let letters = Math.min(text.length - 1, Math.floor(room / 4)); letters >= 2; letters--) {
    const tail = letters < 12 ? 0 : letters >> 1;
    const rest = `${text.slice(0, letters - tail)}…${text.slice(text.length - tail)}`;
    if (widthOf(rest, room) <= room) return rest;
  }
  return "";
}

/** The longest form of a function's name that fits `room` pixels. */
export function shortName(name: string, room: number): string {
  if (widthOf(name, room) <= room) return name;
  let form = name;
  for (form of formsOf(name)) if (widthOf(form, room) <= room) break;
  return cut(form, room);
}
