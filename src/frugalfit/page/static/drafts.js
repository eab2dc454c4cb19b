// What was typed into a form is kept in the browser until the server has taken it, so a reload or a restart loses nothing.
import { setLines } from "./lines.js";

const keyOf = (form) => `frugalfit draft: ${form.dataset.draft}`;
const read = (form) => JSON.parse(localStorage.getItem(keyOf(form)) ?? "{}");
const isTicked = (field) => field.type === "checkbox" || field.type === "radio";

/** Group a form's fields by their names. A name that lines share has a field for each line. */
function fieldsOf(form) {
  const kept = [...form.elements].filter((field) => field.name && !["hidden", "file"].includes(field.type));
  return Map.groupBy(kept, (field) => field.name);
}

/** Put the form's draft back, and update that on every change. Pages of one table share a draft, each with its own fields. */
export function keepDraft(form) {
  const draft = read(form);
  for (const lines of form.querySelectorAll("[data-lines]")) {
    if (draft[lines.dataset.lines]) setLines(lines, draft[lines.dataset.lines].length);
  }
  for (const [name, fields] of fieldsOf(form)) {
    draft[name]?.slice(0, fields.length).forEach((value, k) => restore(fields[k], value));
  }
  form.addEventListener("input", () => {
    const draft = read(form);
    form.querySelectorAll("[data-lines]").forEach((lines) => (draft[lines.dataset.lines] = []));
    for (const [name, fields] of fieldsOf(form)) draft[name] = fields.map((field) => (isTicked(field) ? field.checked : field.value));
    localStorage.setItem(keyOf(form), JSON.stringify(draft));
  });
}

function restore(field, value) {
  if (isTicked(field)) field.checked = value;
  else if (field.dataset.among) field.replaceChildren(new Option(value, value));
  else field.value = value;
}

export function dropDraft(form) {
  if (!form.dataset.draft) return;
  const sent = fieldsOf(form);
  const rest = Object.entries(read(form)).filter(([name, values]) => !sent.has(name) && values.some(Boolean));
  if (rest.length) localStorage.setItem(keyOf(form), JSON.stringify(Object.fromEntries(rest)));
  else localStorage.removeItem(keyOf(form));
}
