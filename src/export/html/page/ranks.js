function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function versusMedian(value, middle) {
  if (!(middle > 0)) return "–";
  return `${value >= middle ? "+" : "−"}${(100 * Math.abs(value / middle - 1)).toFixed(1)}%`;
}

// The largest kernels of a rank in the table's colours, and then the rest.
function stackOf(rank, longest) {
  const large = rank.rows.slice(0, PALETTE.length).map((ns, row) => (run.rows[row].copy ? 0 : ns));
  const rest = rank.total - large.reduce((sum, ns) => sum + ns, 0);
  const piece = (ns, row) =>
    element("span", { title: run.rows[row]?.short ?? "Other kernels", style: `width: ${(100 * ns) / longest}%; background: ${colourOf(row)}` });
  return element("div", { className: "stack" }, ...large.map(piece), piece(Math.max(0, rest), -1));
}

function showRanks() {
  const section = byId("ranks");
  section.hidden = run.ranks.length === 0;
  if (section.hidden) return;
  const titles = ["Process", "", "GPU time", "Over median", "Launches", "Copies", "Idle", "Chosen kernel", "Over median"];
  section.querySelector("thead tr").append(...titles.map((title) => element("th", { scope: "col" }, title)));
  const totals = run.ranks.map((rank) => rank.total);
  const [longest, middle] = [Math.max(1, ...totals), median(totals)];
  const lines = run.ranks.map((rank) => {
    const cells = [rank.name, stackOf(rank, longest), duration(rank.total), versusMedian(rank.total, middle), rank.launchesMark + count(rank.launches), duration(rank.copies), duration(rank.idle), "", ""];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  section.querySelector("tbody").append(...lines);
  painters.push(() => {
    const times = run.ranks.map((rank) => rank.rows[chosen]);
    const usual = median(times.map((ns) => ns ?? 0));
    byId("ranks-kernel").textContent = run.rows.length > 0 ? `Chosen: ${run.rows[chosen].short}` : "";
    lines.forEach((line, at) => {
      line.cells[titles.length - 2].textContent = duration(times[at]);
      line.cells[titles.length - 1].textContent = versusMedian(times[at] ?? 0, usual);
    });
  });
}
