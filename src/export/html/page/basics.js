const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);

// Strings among the children become text nodes, so a run's text is never read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const UNITS = [["ns", 1], ["µs", 1e3], ["ms", 1e6], ["s", 1e9], ["min", 6e10], ["h", 3.6e12]];

function duration(ns) {
  if (ns === null || ns === undefined) return "–";
  const [unit, size] = UNITS.find(([, each]) => ns / each < 999.5) ?? UNITS.at(-1);
  const value = ns / size;
  return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

// A time within the run, exact enough to tell it from one that is `step` later. --from takes it.
function timestamp(ns, step) {
  const [unit, size] = UNITS.slice(1, 4).findLast(([, each]) => Math.max(ns, step) >= each) ?? UNITS[1];
  return `${(ns / size).toFixed(Math.min(9, Math.max(0, Math.ceil(Math.log10(size / step)))))} ${unit}`;
}

const count = (number) => number.toLocaleString("en-US");
const capitalized = (text) => text.replace(/^(?!gtime)./, (first) => first.toUpperCase());
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function share(fraction) {
  if (fraction === null) return "–";
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : `${(100 * fraction).toFixed(1)}%`;
}

// Round values from `from` to `to`, about `wanted` of them, and the step between them.
function ticks(from, to, wanted) {
  const rough = Math.max(1, (to - from) / Math.max(1, wanted));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return { step, values: Array.from({ length }, (_, i) => (first + i) * step) };
}

// Dark text can be read on each, in either theme.
const PALETTE = ["#6ea8f0", "#f2a65a", "#6cc48f", "#ee8585", "#b59af0", "#5cc6cf", "#e6c84f", "#e593c4", "#a9c96a", "#c7a383"];
const ON_PALETTE = "#14171c";

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const colourOf = (row) => PALETTE[row] ?? "var(--other)";

// Clears a canvas, and sizes it to its place and the screen's pixels.
function resetCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return { context, width };
}

// Labels times along a horizontal axis that runs from `left` to `right`.
function drawTimeAxis(context, from, to, left, right, y) {
  const { step, values } = ticks(from, to, Math.max(3, (right - left) / 110));
  context.fillStyle = themeColour("faint");
  context.textAlign = "left";
  for (const value of values) {
    const x = left + ((value - from) / (to - from)) * (right - left);
    const text = timestamp(value, step);
    context.fillRect(Math.round(x), y - 6, 1, 12);
    if (x + 4 + context.measureText(text).width <= right) context.fillText(text, x + 4, y);
  }
}

// Moves the focus if the key has one of the `targets`.
function moveFocus(event, targets) {
  if (!(event.key in targets)) return;
  event.preventDefault();
  targets[event.key]?.focus();
}

// What must be drawn again for another size, theme or chosen row.
const painters = [];
const repaint = () => painters.forEach((paint) => paint());
let chosen = 0;

function choose(row) {
  chosen = row;
  repaint();
}
