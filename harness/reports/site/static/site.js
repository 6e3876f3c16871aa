// Sorting, filters, the best value of each column, and a protocol that is kept from page to page.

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
  if (table.classList.contains("ranking")) showRows(table);
}

const filters = document.querySelector(".filters");

function passesFilters(row) {
  if (!filters) return true;
  const { text, team, isolated } = filters.elements;
  return (
    row.cells[1].textContent.toLowerCase().includes(text.value.trim().toLowerCase()) &&
    (!team?.value || row.dataset.team === team.value) &&
    (!isolated.checked || "isolated" in row.dataset)
  );
}

// The reference rows always stay. Of the models that pass the filters, a long table has the first.
function showRows(table) {
  const button = table.parentElement.nextElementSibling;
  const models = [...table.querySelectorAll("tbody tr:not(.reference)")];
  const passing = models.filter(passesFilters);
  const shown = new Set("all" in button.dataset ? passing : passing.slice(0, button.dataset.rows));
  for (const row of models) row.hidden = !shown.has(row);
  button.hidden = shown.size === passing.length;
  button.textContent = `Show all ${passing.length} models`;
}

function chooseDomain(select) {
  for (const section of document.querySelectorAll("[data-domain]")) {
    section.hidden = select.value !== "" && section.dataset.domain !== select.value;
  }
  const column = select.value ? select.selectedOptions[0].text.toLowerCase() : "overall";
  for (const heading of document.querySelectorAll("#overall th")) {
    if (!heading.textContent.startsWith(column)) continue;
    heading.removeAttribute("aria-sort");
    sortBy(heading);
  }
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

const rankings = document.querySelectorAll(".ranking");
for (const table of rankings) {
  table.parentElement.nextElementSibling.addEventListener("click", ({ target }) => {
    target.dataset.all = "";
    showRows(table);
  });
  showRows(table);
}
for (const event of ["input", "change"]) filters?.addEventListener(event, () => rankings.forEach(showRows));
filters?.addEventListener("submit", (event) => event.preventDefault());
filters?.elements.domain?.addEventListener("change", ({ target }) => chooseDomain(target));
