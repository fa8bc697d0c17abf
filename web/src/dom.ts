export type Child = Node | string | undefined | false;

/** An element with classes and children. Strings become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, children);
  return made;
}

export function fill(parent: HTMLElement, children: Child[]): void {
  const fragment = document.createDocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  parent.replaceChildren(fragment);
}

export function button(className: string, action: () => void, ...children: Child[]): HTMLButtonElement {
  const made = element("button", className, ...children);
  made.onclick = action;
  return made;
}

export function titled<Kind extends HTMLElement>(title: string, made: Kind): Kind {
  made.title = title;
  return made;
}

export function setPressed(target: Element, pressed: boolean): void {
  target.setAttribute("aria-pressed", String(pressed));
}

export function swatch(colour: string, className = ""): HTMLElement {
  const made = element("i", `swatch ${className}`);
  made.style.backgroundColor = colour;
  return made;
}

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

export function cssValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/** Clears a canvas, at the screen's full resolution, and gives a context that draws in CSS pixels. */
export function freshContext(canvas: HTMLCanvasElement, width: number, height: number) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d")!;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  context.font = `12px ${cssValue("--sans")}`;
  return context;
}

/** Calls `draw` when a canvas that has been drawn no longer fills its pane. */
export function onResize(pane: HTMLElement, canvas: HTMLCanvasElement, draw: () => void): void {
  new ResizeObserver(() => {
    const fills = pane.clientWidth === canvas.clientWidth && pane.clientHeight === canvas.clientHeight;
    if (canvas.style.width && !fills) draw();
  }).observe(pane);
}

/** Text that its element cuts off is shown whole when the mouse rests on it. */
export function titleCutText({ target }: MouseEvent): void {
  const cut = (target as Element).closest<HTMLElement>("h1, td, th, .one-line");
  if (!cut || cut.title || cut.scrollWidth <= cut.clientWidth) return;
  cut.title = cut.textContent!;
  cut.addEventListener("mouseleave", () => cut.removeAttribute("title"), { once: true });
}

export function showTooltip(x: number, y: number, children: Child[]): void {
  const tooltip = byId("tooltip");
  fill(tooltip, children);
  tooltip.hidden = false;
  const below = y + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${below ? y + 18 : y - tooltip.offsetHeight - 8}px`;
}

export function hideTooltip(): void {
  byId("tooltip").hidden = true;
}
