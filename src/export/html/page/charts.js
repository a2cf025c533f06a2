const CHART = { height: 150, bottom: 130, top: 6 };

// From 0 to 1 on a chart's logarithmic scale of lengths, and back.
const positionOf = (chart, ns) => clamp(Math.log(ns / chart.low) / Math.log(chart.high / chart.low), 0, 1);
const lengthAt = (chart, position) => chart.low * (chart.high / chart.low) ** position;

function drawDistribution(row) {
  const { context, width } = resetCanvas(byId("distribution"), CHART.height);
  const chart = row.chart;
  byId("distribution-caption").textContent = chart
    ? `Lengths of ${count(row.timed)} timed launches; the line is the median`
    : "No launch was timed";
  if (!chart) return;
  const each = width / chart.bins.length;
  const fullest = Math.max(1, ...chart.bins);
  context.fillStyle = PALETTE[chosen] ?? themeColour("other");
  chart.bins.forEach((launches, bin) => {
    const height = launches > 0 ? Math.max(2, (launches / fullest) * (CHART.bottom - CHART.top)) : 0;
    context.fillRect(bin * each, CHART.bottom - height, each - 1, height);
  });
  context.fillStyle = themeColour("text");
  context.fillRect(positionOf(chart, row.median) * width, CHART.top, 1, CHART.bottom - CHART.top);
  context.fillStyle = themeColour("faint");
  context.fillRect(0, CHART.bottom, width, 1);
  for (const position of [0, 0.25, 0.5, 0.75, 1]) {
    context.textAlign = position === 0 ? "left" : position === 1 ? "right" : "center";
    context.fillText(duration(lengthAt(chart, position)), position * width, CHART.bottom + 12);
  }
}

function drawTrend(row) {
  const { context, width } = resetCanvas(byId("trend"), CHART.height);
  const chart = row.chart;
  const columns = chart?.columns ?? [];
  byId("trend-caption").textContent =
    columns.length > 0
      ? `Length over the run; the line is the mean, first ${duration(columns[0][2])} and last ${duration(columns.at(-1)[2])}`
      : chart?.columns === null
        ? "To see its lengths over the run, export with --include"
        : "The timeline holds none of its launches";
  if (columns.length === 0) return;
  const left = 54;
  const each = (width - left) / run.columns;
  const y = (position) => CHART.bottom - position * (CHART.bottom - CHART.top);
  context.textAlign = "right";
  for (const position of [0, 0.5, 1]) {
    context.fillStyle = themeColour("line");
    context.fillRect(left, y(position), width - left, 1);
    context.fillStyle = themeColour("faint");
    context.fillText(duration(lengthAt(chart, position)), left - 6, y(position));
  }
  drawTimeAxis(context, run.timeline.from, run.timeline.to, left, width, CHART.bottom + 12);

  const bins = chart.bins.length;
  context.fillStyle = PALETTE[chosen] ?? themeColour("other");
  for (const [at, , , first, digits] of columns) {
    [...digits].forEach((digit, above) => {
      context.globalAlpha = digit > 0 ? 0.25 + digit / 12 : 0;
      context.fillRect(left + at * each, y((first + above + 1) / bins), each, y(0) - y(1 / bins));
    });
  }
  context.globalAlpha = 1;
  context.strokeStyle = themeColour("text");
  context.beginPath();
  for (const [at, , mean] of columns) context.lineTo(left + (at + 0.5) * each, y(positionOf(chart, mean)));
  context.stroke();
}

function showCharts() {
  byId("detail").hidden = run.rows.length === 0;
  if (run.rows.length === 0) return;
  painters.push(() => {
    const row = run.rows[chosen];
    byId("detail-name").textContent = row.name;
    drawDistribution(row);
    drawTrend(row);
  });
}
