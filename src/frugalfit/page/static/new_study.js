// The forms that describe a study: they offer the names given so far, and show only the fields that the goal takes.
import { ask } from "./forms.js";
import { send } from "./requests.js";

export function startNewStudy(form) {
  form.addEventListener("input", () => update(form));
  update(form);
  if (!form.dataset.columns) return;
  form.addEventListener("change", ({ target }) => target.closest("[data-role], [data-option]") && readColumns(form));
  // A draft may have changed the roles, and a column in doubt has a question to ask.
  if (form.querySelector(".reading.bad, [data-role] option[selected]:not(:checked)")) readColumns(form);
}

function update(form) {
  const names = { target: [], known: [] };
  const roles = [...form.querySelectorAll("[data-role]")].map((select) => [select.closest("tr").dataset.column, select.value]);
  for (const [name, role] of roles) {
    if (role === "target") names.target.push(name);
    else if (!["id", "drop", "smiles", "text", "category"].includes(role)) names.known.push(name);
  }
  const tags = names.target.map((textContent) => Object.assign(document.createElement("span"), { className: "tag", textContent }));
  form.querySelector("[data-targets]")?.replaceChildren(...tags);
  for (const field of form.querySelectorAll("[data-names]")) {
    if (field.value.trim()) names[field.dataset.names].push(field.value.trim());
  }
  const formulas = form.elements.define?.value.split("\n") ?? [];
  names.known.push(...formulas.map((formula) => formula.split("=")[0].trim()).filter(Boolean));
  form.querySelectorAll("[data-among]").forEach((select) => offer(select, names));
  showFields(form.querySelector("[data-goal-picker]"));
  show(form.querySelector("[data-with-group]"), roles.some(([, role]) => role.startsWith("group")));
  show(form.querySelector("[data-with-parts]"), new FormData(form).getAll("factor_part").some(Boolean));
}

function show(part, isShown) {
  if (part) part.hidden = !isShown;
}

/** Fill a select with the names. It keeps a choice that is still there, and otherwise takes the first result. */
function offer(select, { target, known }) {
  const chosen = select.value;
  const names = select.dataset.among === "known" ? ["", ...known] : [...(target.length ? target : [""]), ...known];
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function showFields(picker) {
  const chosen = (goal) => goal.querySelector("[data-takes]:checked");
  for (const part of picker.querySelectorAll("[data-needs]")) {
    const goal = part.closest("[data-goal]") ?? picker.querySelector("[data-goal]");
    part.hidden = !chosen(goal)?.dataset.takes.split(" ").includes(part.dataset.needs);
  }
  picker.querySelector("[data-goal-title]").textContent = chosen(picker)?.nextElementSibling.textContent ?? "";
}

/** Have the server read the columns again, and ask any question that one of them raises. Only the last reply counts. */
async function readColumns(form) {
  const turn = (form.dataset.turn = String(Number(form.dataset.turn ?? 0) + 1));
  const request = send(form.dataset.columns, { body: new FormData(form), work: "Reading the columns" });
  const readings = await request.then((reply) => reply.json()).catch((refusal) => ({ refusal }));
  if (turn !== form.dataset.turn) return;
  for (const row of form.querySelectorAll("[data-column]")) {
    const gone = { text: readings.refusal?.message ?? "no longer in the sheet", is_problem: true, options: [] };
    const { text, is_problem, options } = readings.columns?.[row.dataset.column] ?? gone;
    Object.assign(row.querySelector(".reading"), { textContent: text, className: is_problem ? "reading bad" : "reading" });
    ask(form, options, form.querySelector("[data-questions]"));
  }
}
