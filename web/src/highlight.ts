import { element } from "./dom";

// One rough scanner serves all the languages: a line is seen alone, and colour is only a help to the eye.
const KEYWORDS =
  "abstract as auto bool boolean break case catch char class const constexpr continue def default defp do " +
  "double echo else elseif end enum false final finally float fn for foreach fun func function goto if impl " +
  "inline int let long loop match mut namespace new null nullptr of private protected pub public receive " +
  "return short sizeof static struct switch template this throw throws true try typename unsigned use var " +
  "void volatile when while yield";
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/.source;
const NUMBER = /\b\d[\w.]*/.source;
const scanner = (comment: RegExp) =>
  new RegExp(
    `(${comment.source})|(${STRING})|(${NUMBER})|(?<![$\\w])(?:${KEYWORDS.replaceAll(" ", "|")})\\b`,
    "g",
  );
const SLASHES = scanner(/\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:[ /].*|$)/);
const PERCENT = scanner(/%.*/);
const HASH = scanner(/#(?!\{).*/);

export function highlight(line: string, file: string): (Node | string)[] {
  const pattern = /\.[ehxy]rl$/.test(file) ? PERCENT : /\.(exs?|py|rb)$/.test(file) ? HASH : SLASHES;
  const parts: (Node | string)[] = [];
  let done = 0;
  for (const match of line.matchAll(pattern)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : match[3] ? "literal" : "keyword";
    parts.push(line.slice(done, match.index), element("span", kind, match[0]));
    done = match.index! + match[0].length;
  }
  return [...parts, line.slice(done)];
}
