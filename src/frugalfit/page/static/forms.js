// Forms are sent in the background, so a refusal leaves all that was typed or chosen where it is.
import { dropDraft } from "./drafts.js";
import { Refusal, send } from "./requests.js";

export function handleForms() {
  document.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(event.target);
  });
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[data-download]");
    if (!link) return;
    event.preventDefault();
    try {
      await save(await send(link.href, { work: link.dataset.download }));
    } catch (refusal) {
      say([], [refusal.message]);
    }
  });
  document.addEventListener("input", ({ target }) => target.removeAttribute("aria-invalid"));
  // The back button may bring back a page as it was left, with counts and orders that are out of date.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

async function submit(form) {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  try {
    const body = new FormData(form);
    refuseLargeFile(body.get("file"));
    const [address, work] = [form.getAttribute("action"), form.dataset.work];
    const isGet = form.method === "get";
    const response = await (isGet ? send(`${address}?${new URLSearchParams(body)}`, { work }) : send(address, { body, work }));
    if (!response.headers.has("Content-Disposition")) return finish(form, await response.json());
    showRefusal(form, null);
    await save(response);
  } catch (refusal) {
    showRefusal(form, refusal);
  }
  form.ariaBusy = null;
}

function refuseLargeFile(file) {
  const limit = Number(document.body.dataset.uploadLimit);
  if (file?.size > limit) {
    throw new Refusal({ problem: `${file.name} is larger than the limit of ${limit / 1e6} MB. Use the command line for it.` });
  }
}

/** Go to the page that follows, which shows the server's messages. The form stays busy, so it cannot be sent again. */
function finish(form, { go, messages, notices }) {
  dropDraft(form);
  sessionStorage.setItem("messages", JSON.stringify([messages, notices]));
  location.assign(go ?? location.pathname + location.search);
}

export function showMessages() {
  say(...JSON.parse(sessionStorage.getItem("messages") ?? "[[], []]"));
  sessionStorage.removeItem("messages");
}

function say(messages, notices) {
  const paragraph = (className, textContent) => Object.assign(document.createElement("p"), { className, textContent });
  const box = document.getElementById("messages");
  box.replaceChildren(...(messages.length ? [paragraph("success", messages.join(" "))] : []), ...notices.map((text) => paragraph("warning", text)));
  if (box.children.length) scrollTo(0, 0);
}

/** Show a refusal within `part`, ask for the options that it names, and mark its cells. Null removes the last one. */
export function showRefusal(part, refusal, { focus = true } = {}) {
  const box = part.querySelector(".refusal");
  part.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
  box.hidden = !refusal;
  if (!refusal) return;
  box.querySelector("p").textContent = refusal.message;
  ask(part, refusal.options ?? [], box.querySelector(".fields"));
  const fields = (refusal.fields ?? []).map((name) => part.elements.namedItem(name)).filter(Boolean);
  fields.forEach((field) => field.setAttribute("aria-invalid", "true"));
  if (focus) (fields[0] ?? box).focus();
}

/** Move the controls of these options out from where they are folded away, and into `place`. */
export function ask(part, options, place) {
  for (const control of part.querySelectorAll("[data-option]")) {
    if (options.includes(control.dataset.option) && control.parentElement !== place) place.append(control);
  }
}

async function save(response) {
  const header = response.headers.get("Content-Disposition");
  const encoded = header.match(/filename\*=UTF-8''([^;]+)/);
  const download = encoded ? decodeURIComponent(encoded[1]) : header.match(/filename="?([^"]+)/)[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
