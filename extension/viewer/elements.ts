/** Builds the DOM. Strings only ever become text nodes, so a label cannot become markup. */

type Attributes = Record<string, string | number>;
type Child = Node | string;

function fill<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) element.append(child);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  children: Child[] = [],
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  children: Child[] = [],
): SVGElementTagNameMap[Tag] {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label: string, title: string, onClick: () => void): HTMLButtonElement {
  const element = html("button", { type: "button", title, "aria-label": title }, [label]);
  element.addEventListener("click", onClick);
  return element;
}

export function toggleButton(
  label: string,
  title: string,
  isPressed: boolean,
  onClick: () => void,
): HTMLButtonElement {
  const element = button(label, title, onClick);
  element.setAttribute("aria-pressed", `${isPressed}`);
  return element;
}
