"use strict";

// Empty cells go last, whichever way a column is sorted.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].dataset.value ?? row.cells[heading.cellIndex].textContent.trim();
  const numeric = "value" in body.rows[0].cells[heading.cellIndex].dataset;
  const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

for (const figure of document.querySelectorAll(".frames")) {
  const frames = [...figure.querySelectorAll("img")];
  figure.querySelector("input").addEventListener("input", ({ target }) => {
    frames.forEach((frame, number) => (frame.hidden = number !== target.valueAsNumber));
    figure.querySelector("output").value = frames[target.valueAsNumber].alt;
  });
}
