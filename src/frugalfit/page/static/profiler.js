// The what-if sliders. The server moves the setting and draws the curves, so this only sends moves and shows replies.
import { showRefusal } from "./forms.js";
import { send } from "./requests.js";

const KEY_STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 10, PageDown: -10 };

export function startProfiler(root) {
  const cards = [...root.querySelectorAll("[data-slider]")];
  const outcome = root.querySelector(".outcome");
  let values = JSON.parse(root.dataset.values);
  // One request is out at a time. Meanwhile only each slider's last move is kept, so that a drag never builds a queue.
  const waiting = new Map();

  function setting(body) {
    body.set("run", root.dataset.run);
    values.forEach((value) => body.append("value", value));
    cards.forEach((card, j) => card.querySelector("[data-lock]:checked") && body.append("locked", j));
    return body;
  }

  /** A move is a `share` of the range, a number of `steps`, or a value to go `to`. An empty one only redraws. */
  async function move(slider, how) {
    if (how.steps) how.steps += waiting.get(slider)?.steps ?? 0;
    waiting.set(slider, how);
    if (root.ariaBusy) return;
    root.ariaBusy = "true";
    outcome.querySelector("button").disabled = true; // The setting on show is about to change.
    for (const [slider, how] of waiting) {
      waiting.delete(slider);
      const body = setting(new URLSearchParams(Object.keys(how).length ? { slider, ...how } : {}));
      try {
        show(await (await send(root.dataset.profiler, { body, work: "Predicting" })).json());
      } catch (refusal) {
        showRefusal(outcome, refusal, { focus: false });
      }
    }
    root.ariaBusy = null;
    outcome.querySelector("button").disabled = false;
  }

  function show(reply) {
    values = reply.values;
    showRefusal(outcome, null);
    root.querySelector("[data-summary]").innerHTML = reply.summary;
    cards.forEach((card, j) => {
      card.querySelector("[data-strip]").innerHTML = reply.strips[j];
      if (waiting.has(j)) return;
      Object.assign(card.querySelector("[data-value]"), { value: reply.shares[j], ariaValueText: reply.texts[j] });
      const text = card.querySelector("[data-text]");
      if (text && !text.dataset.isTyping) text.value = reply.texts[j];
    });
  }

  cards.forEach((card, j) => startSlider(card, (how) => move(j, how)));
  outcome.addEventListener("formdata", ({ formData }) => setting(formData));
}

function startSlider(card, move) {
  const [input, text, chart] = ["[data-value]", "[data-text]", "[data-strip]"].map((name) => card.querySelector(name));

  function drag(event) {
    const { from, to, levels } = chart.firstElementChild.dataset;
    const box = chart.getBoundingClientRect();
    const share = Math.min(Math.max(((event.clientX - box.left) / box.width - from) / (to - from), 0), 1);
    const shown = levels && JSON.parse(levels);
    move(shown ? { to: shown[Math.min(Math.floor(share * shown.length), shown.length - 1)] } : { share });
  }

  input.addEventListener("input", () => move(input.type === "range" ? { share: input.value } : { to: input.value }));
  input.addEventListener("keydown", (event) => {
    if (input.type !== "range" || !KEY_STEPS[event.key]) return;
    event.preventDefault();
    move({ steps: KEY_STEPS[event.key] });
  });
  text?.addEventListener("input", () => (text.dataset.isTyping = "true"));
  text?.addEventListener("blur", () => delete text.dataset.isTyping);
  text?.addEventListener("change", () => {
    delete text.dataset.isTyping;
    move(text.value ? { to: text.value } : {});
  });
  card.querySelector("[data-lock]")?.addEventListener("change", () => move({}));
  chart.addEventListener("pointerdown", (event) => {
    chart.setPointerCapture(event.pointerId);
    drag(event);
  });
  chart.addEventListener("pointermove", (event) => chart.hasPointerCapture(event.pointerId) && drag(event));
}
