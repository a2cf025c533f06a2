const TRACK = { height: 20, gap: 2, names: 0, estimateOpacity: 0.5 };
const isLaunches = (track) => track.style === "work" || track.style === "call";

function unpackSlices({ slices: numbers, style, estimated }) {
  const slices = [];
  for (let at = 0, end = run.timeline.from; at < numbers.length; at += 5) {
    const [gap, length, label, launches, percent] = numbers.slice(at, at + 5);
    const [text, row] = run.timeline.labels[label];
    const start = end + gap;
    end = start + length;
    slices.push({ start, end, launches, filled: percent / 100, style, estimated, row, text: row < 0 ? text : run.rows[row].short });
  }
  return slices;
}

// The index of the first slice that ends at `ns` or later.
function firstFrom(slices, ns) {
  let [low, high] = [0, slices.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = slices[middle].end < ns ? [middle + 1, high] : [low, middle];
  }
  return low;
}

const hasSlices = (slices, view) => slices[firstFrom(slices, view.from)]?.start <= view.to;

// A track has its estimated slices and its timed ones as two layers.
function unpackTracks() {
  const tracks = [];
  for (const packed of run.timeline.tracks) {
    const last = tracks.at(-1);
    if (packed.estimated && packed.group === last?.group && packed.name === last.name) last.layers.unshift(unpackSlices(packed));
    else tracks.push({ ...packed, layers: [unpackSlices(packed)] });
  }
  return tracks;
}

// Returns the height of them all.
function placeTracks(tracks) {
  let height = 0;
  tracks.forEach((track, at) => {
    track.opensGroup = track.group !== tracks[at - 1]?.group;
    track.top = height + (track.opensGroup ? TRACK.height : 0);
    height = track.top + TRACK.height + TRACK.gap;
  });
  return height;
}

function describeSlice(slice) {
  const at = `at ${timestamp(slice.start, 1000)}`;
  const when = `${duration(slice.end - slice.start)} ${at}`;
  const isCall = slice.style === "call";
  if (slice.launches > 1) {
    const busy = isCall ? "" : ` ${Math.round(100 * slice.filled)}% busy,`;
    return `${when}: ${count(slice.launches)} merged,${busy} among them ${slice.text}`;
  }
  if (isCall) return `${slice.estimated ? capitalized(at) : when}: the call that launched ${slice.text}`;
  return `${slice.estimated ? "Not timed; about " : slice.style === "python" ? "Sampled; about " : ""}${when}: ${slice.text}`;
}

// A slice that is narrower than a pixel adds to that pixel's column, whose height tells how busy it was.
// Calls are too short for that, and have one height.
function drawLayer(context, track, slices, view, width) {
  const scale = (width - TRACK.names) / (view.to - view.from);
  const plain = themeColour({ work: "other", call: "other", python: "python", wait: "wait" }[track.style] ?? "range");
  const [slow, text] = [themeColour("slow"), themeColour("text")];
  const columns = [];
  const fill = (slice, x, length, filled) => {
    const height = track.style === "call" ? 0.6 * TRACK.height : Math.max(2, Math.min(1, filled) * TRACK.height);
    context.fillStyle = PALETTE[slice.row] ?? (track.style === "step" && slice.text === "Slow step" ? slow : plain);
    context.globalAlpha = slice.estimated && track.style === "work" ? TRACK.estimateOpacity : 1;
    context.fillRect(x, track.top + (TRACK.height - height) / (track.style === "call" ? 2 : 1), length, height);
    context.globalAlpha = 1;
  };
  for (let at = firstFrom(slices, view.from); slices[at]?.start <= view.to; at++) {
    const slice = slices[at];
    const x = TRACK.names + Math.max(0, (slice.start - view.from) * scale);
    const length = Math.min(width, TRACK.names + (slice.end - view.from) * scale) - x;
    if (length < 1) {
      const column = (columns[Math.floor(x)] ??= { filled: 0, longest: -1 });
      column.filled += length * slice.filled;
      if (length > column.longest) Object.assign(column, { slice, longest: length });
      continue;
    }
    fill(slice, x, length > 4 ? length - 1 : length, slice.filled);
    if (length < 30 || slice.launches > 1 || track.style === "call") continue;
    context.save();
    context.beginPath();
    context.rect(x, track.top, length - 3, TRACK.height);
    context.clip();
    context.fillStyle = isLaunches(track) && !slice.estimated ? ON_PALETTE : text;
    context.fillText(slice.text, x + 4, track.top + TRACK.height / 2);
    context.restore();
  }
  columns.forEach((column, x) => fill(column.slice, x, 1, column.filled));
}

// The run's launches and steps. The host's other slices may go on for long after them.
function wholeView(tracks) {
  const layers = tracks.filter((track) => isLaunches(track) || track.style === "step").flatMap((track) => track.layers);
  const from = Math.min(...layers.map((slices) => slices[0].start));
  return { from, to: Math.max(from + 1000, ...layers.map((slices) => slices.at(-1).end)) };
}

function timelineNote(view, step, tracks) {
  const { resolution, stepResolution, hidden } = run.timeline;
  const merged = step ? stepResolution : resolution;
  const bounds = [view.from, view.to].map((ns) => timestamp(ns, (view.to - view.from) / 100).replace(" ", "").replace("µ", "u"));
  const isEstimated = (slices) => slices[0].estimated && hasSlices(slices, view);
  const sentences = [
    step && `Steady step ${count(step.number)} took ${duration(step.length)}, with ${count(step.launches)} ${step.launches === 1 ? "launch" : "launches"}.`,
    tracks.some((track) => track.style === "work" && track.layers.some(isEstimated)) && "Faint launches were not timed; their places and lengths are estimates.",
    element("span", { className: "flags" }, `Showing --from ${bounds[0]} --to ${bounds[1]}.`),
    merged > 0 && `Launches within ${duration(merged)} are merged; export with those flags to see more of them.`,
    hidden > 0 && `${count(hidden)} more tracks are in --format perfetto.`,
  ];
  return sentences.filter(Boolean).flatMap((sentence) => [sentence, " "]);
}

function showTimeline() {
  const allTracks = unpackTracks();
  byId("timeline").hidden = !allTracks.some(isLaunches);
  if (byId("timeline").hidden) return;
  const canvas = byId("tracks");
  const whole = wholeView(allTracks);
  const { typical, slow } = run.timeline;
  for (const step of [typical, slow].filter(Boolean))
    Object.assign(step, { from: Math.max(step.from, whole.from), to: Math.min(step.to, whole.to) });
  const choices = [["zoom-typical", typical], ["zoom-slow", slow], ["zoom-all", whole]];
  const view = { ...(typical ?? whole) };
  const isShown = (choice) => choice?.from === view.from && choice.to === view.to;
  // Empty tracks are left out. One that has appeared stays, so that the rest do not jump to and fro.
  let tracks = [];
  let current = allTracks.find((track) => track.style === "work");

  const fractionAt = (event) => (event.offsetX - TRACK.names) / (canvas.clientWidth - TRACK.names);

  function sliceAt(track, fraction) {
    const ns = view.from + fraction * (view.to - view.from);
    const reach = (2 * (view.to - view.from)) / canvas.clientWidth;
    const near = (track && fraction >= 0 ? track.layers : []).flatMap((slices) => [0, 1].map((back) => slices[firstFrom(slices, ns) - back]));
    const within = (margin) => near.find((each) => each?.start <= ns + margin && each.end >= ns - margin);
    const slice = within(0) ?? within(reach);
    byId("hovered").textContent = slice ? describeSlice(slice) : "";
    return slice;
  }

  const sliceUnder = (event) =>
    sliceAt(tracks.findLast((track) => track.top <= event.offsetY), fractionAt(event));

  function paint() {
    tracks = allTracks.filter((track) => tracks.includes(track) || track.layers.some((slices) => hasSlices(slices, view)));
    if (!tracks.includes(current)) current = tracks.find((track) => track.style === "work") ?? tracks[0];
    const { context, width } = resetCanvas(canvas, placeTracks(tracks));
    const isNarrow = width < 700;
    TRACK.names = isNarrow ? 90 : 160;
    if (width <= TRACK.names) return;
    drawTimeAxis(resetCanvas(byId("axis"), 18).context, view.from, view.to, TRACK.names, width, 9);
    for (const track of tracks) {
      const middle = track.top + TRACK.height / 2;
      context.fillStyle = themeColour("text");
      if (track.opensGroup) context.fillText(track.group, 0, middle - TRACK.height);
      context.fillStyle = themeColour("faint");
      context.fillText(isNarrow ? track.name.replace(/^Thread /, "") : track.name, 6, middle, TRACK.names - 12);
      for (const slices of track.layers) drawLayer(context, track, slices, view, width);
    }
    if (canvas.matches(":focus-visible")) {
      context.fillStyle = themeColour("text");
      context.fillRect((TRACK.names + width) / 2 - 1, current.top - 2, 2, TRACK.height + 4);
    }
    for (const [id, choice] of choices) byId(id).ariaPressed = isShown(choice);
    byId("timeline-note").replaceChildren(...timelineNote(view, [typical, slow].find(isShown), tracks));
  }

  function show(from, length) {
    view.from = clamp(from, whole.from, whole.to - length);
    view.to = view.from + length;
    paint();
  }
  const move = (fraction) => show(view.from + fraction * (view.to - view.from), view.to - view.from);

  function zoom(factor, around = 0.5) {
    const before = view.to - view.from;
    const length = clamp(before / factor, 1000, whole.to - whole.from);
    show(view.from + clamp(around, 0, 1) * (before - length), length);
  }

  function step(by) {
    current = tracks[tracks.indexOf(current) + by] ?? current;
    canvas.parentElement.scrollTop = current.top - canvas.parentElement.clientHeight / 2;
    paint();
  }

  const chooseSlice = (slice) => slice?.row >= 0 && choose(slice.row);
  const keys = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    Home: () => zoom(0),
    ArrowLeft: () => move(-0.1),
    ArrowRight: () => move(0.1),
    ArrowUp: () => step(-1),
    ArrowDown: () => step(1),
    Enter: () => chooseSlice(sliceAt(current, 0.5)),
  };
  canvas.onkeydown = (event) => {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    sliceAt(current, 0.5);
  };
  canvas.onwheel = (event) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    zooms ? zoom(1.01 ** -clamp(event.deltaY, -50, 50), fractionAt(event)) : move(event.deltaX / canvas.clientWidth);
  };
  let pressed = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pressed = { first: fractionAt(event), last: fractionAt(event) };
  };
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return void sliceUnder(event);
    move(pressed.last - fractionAt(event));
    pressed.last = fractionAt(event);
  };
  canvas.onclick = (event) => Math.abs(fractionAt(event) - pressed?.first) < 0.003 && chooseSlice(sliceUnder(event));
  canvas.ondblclick = (event) => zoom(4, fractionAt(event));
  canvas.onfocus = canvas.onblur = paint;
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  for (const [id, choice] of choices) {
    byId(id).hidden = choice === null;
    byId(id).onclick = () => {
      tracks = [];
      show(choice.from, choice.to - choice.from);
    };
  }
  painters.push(paint);
}
