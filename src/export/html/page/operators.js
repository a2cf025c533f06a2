function showOperators() {
  const section = byId("operators");
  section.hidden = run.ops.length === 0;
  const figure = (value) => value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
  const columns = [
    ["Share", "share", share],
    ["Total", "total", duration],
    ["TFLOP/s", "rate", figure],
    ["Of peak", "peak", share],
    ["Bus GB/s", "bus", figure],
    ["Exposed", "exposed", share],
  ].filter(([, key]) => run.ops.some((op) => op[key] !== null));
  const titles = ["Operator", ...columns.map(([title]) => title)];
  section.querySelector("thead tr").append(...titles.map((title) => element("th", { scope: "col" }, title)));
  for (const op of run.ops) {
    const cells = [op.name, ...columns.map(([, key, format]) => (op[key] === null ? "" : format(op[key])))];
    const line = element("tr", { className: op.isSize ? "size faint" : "" }, ...cells.map((cell) => element("td", {}, cell)));
    section.querySelector("tbody").append(line);
  }
}
