// Lists whose lines can be added and removed, and tables that take keys and pasted cells as a spreadsheet does.

const linesIn = (list) => [...list.querySelectorAll(":scope > .line")];
const changed = (part) => part.dispatchEvent(new Event("input", { bubbles: true }));

export function startLines(list) {
  setLines(list, Math.max(linesIn(list).length, list.dataset.least ?? 0));
}

export function setLines(list, count) {
  linesIn(list).slice(count).forEach((line) => line.remove());
  while (linesIn(list).length < count) list.append(list.querySelector("template").content.cloneNode(true));
}

export function handleGrids() {
  document.addEventListener("click", ({ target }) => {
    if (target.dataset.add) {
      const list = target.form.querySelector(`[data-lines="${target.dataset.add}"]`);
      setLines(list, linesIn(list).length + 1);
      changed(list);
      linesIn(list).at(-1).querySelector("input, select").focus();
    } else if ("remove" in target.dataset) {
      const [list, form] = [target.closest("[data-lines]"), target.form];
      target.closest(".line").remove();
      changed(list);
      form.querySelector(`[data-add="${list.dataset.lines}"]`).focus();
    }
  });
  document.addEventListener("keydown", moveInGrid);
  document.addEventListener("paste", pasteInGrid);
}

const cellsOf = (row) => [...row.querySelectorAll("input:not([type=hidden])")];

function placeOf(input) {
  const [body, row] = [input.closest("tbody"), input.closest("tr")];
  return { body, row: [...body.rows].indexOf(row), column: cellsOf(row).indexOf(input) };
}

/** Enter and the arrows move down and up. Enter in the last line goes on to the button, and never sends the form itself. */
function moveInGrid(event) {
  const step = { Enter: event.shiftKey ? -1 : 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches("[data-grid] input")) return;
  event.preventDefault();
  const { body, row, column } = placeOf(event.target);
  if (body.rows[row + step]) {
    const next = cellsOf(body.rows[row + step])[column];
    next.focus();
    next.select();
  } else if (event.key === "Enter" && step > 0) {
    event.target.form.querySelector(body.dataset.lines ? ".add" : ".primary").focus();
  }
}

/** A block of cells fills the table from the cursor. One that does not fit is refused, since it may be out of line. */
function pasteInGrid(event) {
  const text = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "");
  if (!event.target.matches("[data-grid] input") || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  const block = text.split(/\r?\n/).map((line) => line.split("\t"));
  const { body, row, column } = placeOf(event.target);
  if (body.dataset.lines) setLines(body, Math.max(body.rows.length, row + block.length));
  const [height, width] = [body.rows.length - row, cellsOf(body.rows[row]).length - column];
  const widest = Math.max(...block.map((line) => line.length));
  if (block.length > height || widest > width) {
    const size = `${block.length} by ${widest} cells, but from here the table has room for ${height} by ${width}`;
    event.target.setCustomValidity(`You pasted ${size}. Copy only the cells that belong here.`);
    event.target.reportValidity();
    setTimeout(() => event.target.setCustomValidity(""), 6000);
    event.target.addEventListener("blur", () => event.target.setCustomValidity(""), { once: true });
    return;
  }
  event.target.setCustomValidity("");
  block.forEach((line, k) => {
    line.forEach((value, j) => {
      const cell = cellsOf(body.rows[row + k])[column + j];
      if (!cell.readOnly) cell.value = value.trim();
      cell.removeAttribute("aria-invalid");
    });
  });
  changed(body);
}
