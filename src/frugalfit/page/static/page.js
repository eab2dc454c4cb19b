// Starts the page's behaviour. The server renders all HTML, and each module acts on the data- attributes that it knows.
import { showPoints } from "./points.js";
import { keepDraft } from "./drafts.js";
import { handleForms, showMessages } from "./forms.js";
import { handleGrids, startLines } from "./lines.js";
import { startNewStudy } from "./new_study.js";
import { startProfiler } from "./profiler.js";
import { send } from "./requests.js";

/** Give its behaviour to a part of the page that has just arrived. */
function start(part) {
  part.querySelectorAll("[data-lines]").forEach(startLines);
  part.querySelectorAll("form[data-draft]").forEach(keepDraft);
  part.querySelectorAll("[data-goal-picker]").forEach((picker) => startNewStudy(picker.closest("form")));
  part.querySelectorAll("[data-profiler]").forEach(startProfiler);
  part.querySelectorAll("[data-load]").forEach((slot) => load(slot, slot.dataset.load));
  for (const time of part.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

/** Fill a slot with a part that may be slow to make, while the rest of the page stays in use. */
async function load(slot, address) {
  slot.setAttribute("aria-busy", "true");
  try {
    slot.innerHTML = await (await send(address, { work: slot.textContent.trim() || "Working" })).text();
    start(slot);
  } catch (refusal) {
    slot.replaceChildren(Object.assign(document.createElement("p"), { className: "warning", textContent: refusal.message }));
  }
  slot.removeAttribute("aria-busy");
}

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.reload) return;
  const slot = document.getElementById(target.getAttribute("aria-controls"));
  slot.replaceChildren();
  load(slot, `${target.dataset.reload}?${new URLSearchParams({ [target.name]: target.value })}`);
});

handleForms();
handleGrids();
showPoints();
showMessages();
start(document);
