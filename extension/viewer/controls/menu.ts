/** A button that drops down a list of others. */

import { html } from "../elements";

/** `fill` is called each time that it opens. */
export function menu(label: string, fill: () => HTMLElement[]): HTMLElement {
  const opener = html("button", { type: "button", class: "opener", "aria-expanded": "false" }, [
    label,
  ]);
  const popup = html("div", { class: "popup", role: "group", "aria-label": label, hidden: "" });
  const element = html("div", { class: "menu" }, [opener, popup]);
  const setOpen = (isOpen: boolean): void => {
    popup.hidden = !isOpen;
    opener.setAttribute("aria-expanded", `${isOpen}`);
    if (!isOpen) return;
    popup.replaceChildren(...fill());
    popup.querySelector("button")?.focus();
  };
  opener.addEventListener("click", () => {
    setOpen(popup.hidden !== false);
  });
  popup.addEventListener("click", () => {
    opener.focus();
    setOpen(false);
  });
  element.addEventListener("focusout", ({ relatedTarget }) => {
    if (!(relatedTarget instanceof Node && element.contains(relatedTarget))) setOpen(false);
  });
  element.addEventListener("keydown", (event) => {
    const choices = [...popup.querySelectorAll("button")];
    const at = choices.findIndex((each) => each === document.activeElement);
    if (event.key === "Escape") {
      opener.focus();
      setOpen(false);
    } else if (event.key === "ArrowDown") choices.at((at + 1) % choices.length)?.focus();
    else if (event.key === "ArrowUp") choices.at(Math.max(at, 0) - 1)?.focus();
  });
  return element;
}
