// Regular expressions without backtracking. The browser's own can take years over one name, and nothing
// can stop them; here they only ever test one character.

export class Refusal extends Error {}

const MOST_STEPS = 5_000_000;
const TOKENS = /\(\?(?::|<\w+>)|\[(?:\\.|[^\]\\])*\]|\\x\w\w|\\u\w{4}|\\.|(?:[*+?]|\{\d+(?:,\d*)?\})\??|[^]/g;

/** A state of the automaton. It takes a character, or asks about the two around it, or just leads on. */
interface Node {
  id: number;
  takes?: RegExp;
  holds?: (before: string, after: string) => boolean;
  next: Node[];
}

/** Makes a part's nodes, given where it ends. */
type Part = (next: Node) => Node;

const isWord = (letter: string) => /\w/.test(letter);
const ANCHORS = new Map<string, Node["holds"]>([
  ["^", (before) => before === ""],
  ["$", (_, after) => after === ""],
  ["\\b", (before, after) => isWord(before) !== isWord(after)],
  ["\\B", (before, after) => isWord(before) === isWord(after)],
]);

function boundsOf(token: string): [least: number, most: number] | undefined {
  const [, least, comma, most] = /^\{(\d+)(,?)(\d*)/.exec(token) ?? [];
  if (least) return [Number(least), comma ? Number(most || Infinity) : Number(least)];
  return /^[*+?]/.test(token) ? [Number(token[0] === "+"), token[0] === "?" ? 1 : Infinity] : undefined;
}

/** All the nodes that a text can have led to, with where each character leads from there. */
interface Position {
  nodes: Node[];
  before: string;
  moves: Map<string, Position | boolean>;
}

export class Pattern {
  private steps = 0;
  private readonly tokens: string[];
  private readonly end = this.node([]);
  private readonly start: Node;
  private readonly positions = new Map<string, Position>();

  /** Throws a SyntaxError for what is no regular expression. It and `test` may throw a Refusal. */
  constructor(source: string) {
    RegExp(source);
    this.tokens = source.match(TOKENS) ?? [];
    // Groups are parsed by recursion.
    this.spend(this.tokens.length ** 2);
    if (this.tokens.some((token, i) => /^\\[1-9k]/.test(token) || token + this.tokens[i + 1] === "(?"))
      throw new Refusal("Search has no lookaround and no back references");
    this.start = this.alternatives()(this.end);
  }

  /** Whether it matches somewhere in `text`, whatever the case. */
  test(text: string): boolean {
    let position: Position | boolean = this.positionOf([], "");
    for (let i = 0; typeof position !== "boolean"; i++) {
      const letter = text[i] ?? "";
      if (!position.moves.has(letter)) position.moves.set(letter, this.move(position, letter));
      position = position.moves.get(letter)!;
    }
    return position;
  }

  private spend(steps: number): number {
    if ((this.steps += steps) > MOST_STEPS) throw new Refusal("This pattern is too costly; simplify it");
    return this.steps;
  }

  private node(next: Node[], test?: Pick<Node, "takes" | "holds">): Node {
    return { id: this.spend(100), next, ...test };
  }

  private alternatives(): Part {
    const branches: Part[][] = [[]];
    for (let token; (token = this.tokens.shift()) && token !== ")"; ) {
      if (token === "|") branches.unshift([]);
      else branches[0].push(this.repeated(this.atom(token)));
    }
    return (next) => this.node(branches.map((parts) => parts.reduceRight((rest, part) => part(rest), next)));
  }

  private atom(token: string): Part {
    if (token[0] === "(") return this.alternatives();
    const test = ANCHORS.has(token) ? { holds: ANCHORS.get(token) } : { takes: new RegExp(token, "i") };
    return (next) => this.node([next], test);
  }

  private repeated(part: Part): Part {
    const bounds = boundsOf(this.tokens[0] ?? "");
    if (!bounds) return part;
    this.tokens.shift();
    const [least, most] = bounds;
    return (next) => {
      let first = this.node([next]);
      if (most === Infinity) first.next.push(part(first));
      else for (let i = least; i < most; i++) first = this.node([part(first), next]);
      for (let i = 0; i < least; i++) first = part(first);
      return first;
    };
  }

  private positionOf(nodes: Node[], before: string): Position {
    const key = before + nodes.map(({ id }) => id).sort();
    if (!this.positions.has(key)) this.positions.set(key, { nodes, before, moves: new Map() });
    return this.positions.get(key)!;
  }

  /** The answer, once it is known. The end of the text is "". */
  private move({ nodes, before }: Position, letter: string): Position | boolean {
    const reached = new Set([this.start, ...nodes]);
    const taken: Node[] = [];
    for (const { takes, holds, next } of reached) {
      if (takes?.test(letter)) taken.push(next[0]);
      else if (!takes && (!holds || holds(before, letter))) next.forEach((node) => reached.add(node));
    }
    this.spend(10 * reached.size);
    if (reached.has(this.end) || letter === "") return reached.has(this.end);
    return this.positionOf(taken, isWord(letter) ? "w" : " ");
  }
}
