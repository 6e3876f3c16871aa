// Sorting, the best value of each column, and a protocol that is kept from page to page.

const valueOf = (cell) => ("value" in cell.dataset ? Number(cell.dataset.value) : null);

function sortBy(heading) {
  const table = heading.closest("table");
  const order = heading.getAttribute("aria-sort");
  const descending = order ? order === "ascending" : heading.dataset.best === "high";
  const sign = descending ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  function compare(first, second) {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (heading.classList.contains("text")) return sign * a.textContent.localeCompare(b.textContent);
    // A missing value is last in both directions.
    if (valueOf(a) === null || valueOf(b) === null) return (valueOf(a) === null) - (valueOf(b) === null);
    return sign * (valueOf(a) - valueOf(b));
  }
  for (const body of table.tBodies) body.append(...[...body.rows].sort(compare));
}

function markBest(heading) {
  const cells = [...heading.closest("table").tBodies[0].rows]
    .filter((row) => row.querySelector("a") && valueOf(row.cells[0]) !== null)
    .map((row) => row.cells[heading.cellIndex])
    .filter((cell) => valueOf(cell) !== null);
  const best = Math[heading.dataset.best === "high" ? "max" : "min"](...cells.map(valueOf));
  for (const cell of cells) cell.classList.toggle("best", valueOf(cell) === best);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
  if (heading.dataset.best) markBest(heading);
}

for (const choice of document.querySelectorAll("[name=protocol]")) {
  choice.addEventListener("change", () => sessionStorage.setItem("protocol", choice.value));
  if (choice.value === sessionStorage.getItem("protocol")) choice.checked = true;
}
