function showTable() {
  const timeOf = (key) => (row) => duration(row[key]);
  const columns = [
    ["Name", "short", (row) => `${row.short} ${row.marks}`.trim()],
    ["Share", "share", (row) => share(row.share)],
    ["Per step", "perStep", timeOf("perStep")],
    ["Total", "total", (row) => row.estimateMark + duration(row.total)],
    ["95% ±", "margin", timeOf("margin")],
    ["Launches", "launches", (row) => row.launchesMark + count(row.launches)],
    ["Mean", "mean", timeOf("mean")],
    ["Median", "median", timeOf("median")],
    ["p99", "p99", timeOf("p99")],
    ["Max", "max", timeOf("max")],
    ["GB/s", "speed", (row) => row.speed?.toFixed(1) ?? ""],
  ].filter(([, key]) => !["perStep", "margin", "speed"].includes(key) || run.rows.some((row) => row[key] !== null));
  const body = byId("table").tBodies[0];
  let order = { key: "total", sign: -1 };

  const lines = run.rows.map((row, index) => {
    const cells = columns.map(([, , text]) => element("td", {}, text(row)));
    cells[0].prepend(element("span", { className: "swatch", style: `background: ${colourOf(index)}` }));
    return element("tr", { onclick: () => choose(index), onfocus: () => choose(index) }, ...cells);
  });
  const heads = columns.map(([title, key]) => {
    const onclick = () => {
      order = { key, sign: key === order.key ? -order.sign : key === "short" ? 1 : -1 };
      list();
    };
    return element("th", { scope: "col" }, element("button", { type: "button", onclick }, title));
  });

  function compare(one, other) {
    const [a, b] = [run.rows[one][order.key], run.rows[other][order.key]];
    if (a === null || b === null) return (a === null) - (b === null);
    return order.sign * (typeof a === "string" ? a.localeCompare(b) : a - b);
  }

  function list() {
    const choices = byId("search").value.toLowerCase().split("|").map((text) => text.split(/[\s…]+/));
    const has = (row, word) => `${row.name} ${row.short}`.toLowerCase().includes(word);
    const matches = (row) => choices.some((words) => words.every((word) => has(row, word)));
    const shown = [...run.rows.keys()].filter((index) => matches(run.rows[index])).sort(compare);
    body.replaceChildren(...shown.map((index) => lines[index]));
    heads.forEach((head, at) => {
      head.ariaSort = columns[at][1] !== order.key ? null : order.sign > 0 ? "ascending" : "descending";
    });
    const total = shown.reduce((sum, index) => sum + run.rows[index].share, 0);
    const omitted = run.omitted > 0 ? `; the ${count(run.omitted)} smallest are only in other formats` : "";
    byId("matches").textContent =
      `${count(shown.length)} of ${count(run.rows.length)}, with ${share(total)} of the GPU time${omitted}`;
    choose(shown.includes(chosen) ? chosen : (shown[0] ?? chosen));
  }

  painters.push(() => {
    const stop = lines[chosen]?.isConnected ? lines[chosen] : body.firstChild;
    lines.forEach((line, index) => {
      line.ariaCurrent = index === chosen ? "true" : null;
      line.tabIndex = line === stop ? 0 : -1;
    });
  });
  body.onkeydown = (event) => {
    const { nextSibling: ArrowDown, previousSibling: ArrowUp } = event.target;
    moveFocus(event, { ArrowDown, ArrowUp, Home: body.firstChild, End: body.lastChild });
  };
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  byId("search").onkeydown = (event) => moveFocus(event, { ArrowDown: body.firstChild });
  byId("search").oninput = list;
  byId("table").tHead.rows[0].append(...heads);
  list();
}
