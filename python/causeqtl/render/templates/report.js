// Sorts, searches and pages each table. Cells are only ever set as text.
const ROWS_PER_PAGE = 15;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

for (const section of document.querySelectorAll("section.table")) {
  const find = (selector) => section.querySelector(selector);
  const { names, columns } = JSON.parse(find("script").textContent);
  const rows = columns[0].map((_, i) => columns.map((column) => column[i]));
  let page = 0;

  function show() {
    const words = find("input").value.toLowerCase().split(/\s+/);
    const matching = rows.filter((row) => {
      const text = row.join("\t").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const first = page * ROWS_PER_PAGE;
    const shown = matching.slice(first, first + ROWS_PER_PAGE);
    find("tbody").replaceChildren();
    for (const row of shown) {
      const line = find("tbody").insertRow();
      for (const value of row) {
        const cell = line.insertCell();
        const isLarge = typeof value === "number" && Math.abs(value) >= 1e4;
        cell.textContent = isLarge ? value.toLocaleString("en-US") : value;
        if (typeof value === "number") cell.className = "number";
      }
    }
    const last = first + shown.length;
    find("output").textContent = last ? `${first + 1}–${last} of ${matching.length}` : "No rows";
    find(".back").disabled = page === 0;
    find(".on").disabled = last >= matching.length;
  }

  const header = find("thead").insertRow();
  names.forEach((name, column) => {
    const heading = header.appendChild(document.createElement("th"));
    heading.appendChild(document.createElement("button")).textContent = name;
    heading.onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of header.cells) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort(({ [column]: a }, { [column]: b }) => {
        if (a === null || b === null) return (a === null) - (b === null);
        return sign * (typeof a === "string" ? byName(a, b) : a - b);
      });
      page = 0;
      show();
    };
  });
  const turnTo = (next) => () => { page = next(); show(); };
  find("input").oninput = turnTo(() => 0);
  find(".back").onclick = turnTo(() => page - 1);
  find(".on").onclick = turnTo(() => page + 1);
  show();
}
