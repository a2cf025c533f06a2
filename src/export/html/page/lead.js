function showStep() {
  const { step } = run;
  byId("step").hidden = step === null;
  if (step === null) return;
  const [, time, rest] = step.time.match(/^(\S+ \S+)(.*)/) ?? ["", step.time, ""];
  byId("step-title").textContent = step.repeats ? "Step" : "Active";
  byId("step-time").textContent = time;
  byId("step-remark").textContent = rest;
  byId("work").textContent = run.work.join(". ");
  const total = step.parts.reduce((sum, [, ns]) => sum + ns, 0);
  byId("split").hidden = total === 0;
  byId("split").ariaLabel = step.split;
  if (total === 0) return byId("parts").append(element("li", {}, capitalized(step.split)));
  if (step.repeats) byId("parts").append(element("li", { className: "faint" }, "Mean per step"));
  for (const [name, ns] of step.parts.filter(([name, ns]) => ns > 0 || name === "idle")) {
    const colour = `background: var(--${name})`;
    const figures = ` ${step.estimated ? "~" : ""}${duration(ns)} `;
    byId("split").append(element("span", { style: `${colour}; width: ${(100 * ns) / total}%` }));
    const swatch = element("span", { className: "swatch", style: colour });
    byId("parts").append(element("li", {}, swatch, capitalized(name), element("b", {}, figures), share(ns / total)));
  }
}

function showFindings() {
  for (const finding of run.findings) {
    const stake = element("div", { className: "stake" }, element("b", {}, `${Math.round(100 * finding.share)}%`), ` of ${finding.whole}`);
    const site = finding.site ? [element("code", {}, finding.site)] : [];
    const advice = element("p", { className: "advice" }, finding.advice);
    byId("findings").append(element("li", {}, stake, element("div", {}, ...site, element("p", {}, finding.text), advice)));
  }
}
