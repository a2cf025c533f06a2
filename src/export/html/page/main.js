function showSummary() {
  document.title = `${run.command} – gtime`;
  byId("command").textContent = run.command;
  const started = run.started > 0 ? `${new Date(run.started).toISOString().slice(0, 16).replace("T", " ")} UTC` : "";
  const gpu = run.gpus > 1 ? `${run.gpus} GPUs, first ${run.gpu}` : run.gpu;
  byId("about").textContent = [gpu, started, `gtime ${run.version}`].filter(Boolean).join(" · ");
  byId("caveats").append(...run.caveats.map((text) => element("li", {}, capitalized(text))));
  for (const [title, value, remark] of run.headline) {
    const parts = [element("dd", { className: "value" }, value), element("dd", { className: "faint" }, remark)];
    byId("headline").append(element("div", {}, element("dt", {}, title), ...parts));
  }
  for (const [label, texts] of run.footer) {
    byId("footer").append(element("dt", {}, label), ...texts.map((text) => element("dd", {}, text)));
  }
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!dark);
  repaint();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
showSummary();
showStep();
showFindings();
showOperators();
showTable();
showCharts();
showTimeline();
showFlame();
showRanks();
repaint();
addEventListener("resize", repaint);
