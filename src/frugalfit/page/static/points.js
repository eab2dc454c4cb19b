// A point in a chart shows its run while the pointer or the keyboard is on it. The arrow keys go from point to point.
import { send } from "./requests.js";

const GAP = 12;

export function showPoints() {
  const tip = document.getElementById("tip");
  const cards = new Map();
  let current = null;

  async function enter({ target }) {
    const point = target.closest?.("[data-point]");
    if (!point || point === current) return;
    current = point;
    const address = `${point.getAttribute("href")}/card`;
    if (!cards.has(address)) cards.set(address, send(address).then((reply) => reply.text()).catch(() => void cards.delete(address)));
    const card = await cards.get(address);
    if (point !== current || !card) return;
    tip.innerHTML = card;
    tip.hidden = false;
    const [mark, box] = [point.getBoundingClientRect(), tip.getBoundingClientRect()];
    const left = mark.right + GAP + box.width < innerWidth ? mark.right + GAP : mark.left - GAP - box.width;
    tip.style.left = `${Math.max(left, GAP)}px`;
    tip.style.top = `${scrollY + Math.max(GAP, Math.min(mark.top - GAP, innerHeight - box.height - GAP))}px`;
  }

  function leave({ target, relatedTarget }) {
    if (!current?.contains(target) || current.contains(relatedTarget)) return;
    current = null;
    tip.hidden = true;
  }

  for (const type of ["pointerover", "focusin"]) document.addEventListener(type, enter);
  for (const type of ["pointerout", "focusout"]) document.addEventListener(type, leave);
  document.addEventListener("keydown", (event) => {
    if (!event.target.matches("[data-point]")) return;
    const next = { ArrowRight: "nextElementSibling", ArrowLeft: "previousElementSibling" }[event.key];
    if (next) event.preventDefault();
    if (next) event.target[next]?.focus();
    if (event.key === "Escape") tip.hidden = true;
  });
}
