const TRACK = { height: 20, gap: 2, names: innerWidth > 760 ? 150 : 90 };

function unpackSlices(numbers) {
  const slices = [];
  for (let at = 0, end = run.timeline.from; at < numbers.length; at += 5) {
    const [gap, length, label, launches, percent] = numbers.slice(at, at + 5);
    const [text, row] = run.timeline.labels[label];
    const start = end + gap;
    end = start + length;
    slices.push({ start, end, launches, filled: percent / 100, row, text: row < 0 ? text : run.rows[row].short });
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

function describeSlice(slice) {
  const when = `${duration(slice.end - slice.start)} at ${timestamp(slice.start, 1000)}`;
  if (slice.launches === 1) return `${when}: ${slice.text}`;
  return `${when}: ${count(slice.launches)} merged, ${Math.round(100 * slice.filled)}% busy, among them ${slice.text}`;
}

// A slice that is narrower than a pixel adds to that pixel's column, whose height tells how busy it was.
function drawTrack(context, track, view, width) {
  const scale = (width - TRACK.names) / (view.to - view.from);
  const plain = themeColour(track.ranges ? "range" : "other");
  const textColour = track.ranges ? themeColour("text") : ON_PALETTE;
  const columns = [];
  const fill = (slice, x, length, filled) => {
    const height = Math.max(2, Math.min(1, filled) * TRACK.height);
    context.fillStyle = PALETTE[slice.row] ?? plain;
    context.fillRect(x, track.top + TRACK.height - height, length, height);
  };
  for (let at = firstFrom(track.slices, view.from); track.slices[at]?.start <= view.to; at++) {
    const slice = track.slices[at];
    const x = TRACK.names + Math.max(0, (slice.start - view.from) * scale);
    const length = Math.min(width, TRACK.names + (slice.end - view.from) * scale) - x;
    if (length < 1) {
      const column = (columns[Math.floor(x)] ??= { filled: 0, longest: -1 });
      column.filled += length * slice.filled;
      if (length > column.longest) Object.assign(column, { slice, longest: length });
      continue;
    }
    fill(slice, x, length > 4 ? length - 1 : length, slice.filled);
    if (length < 30 || slice.launches > 1) continue;
    context.save();
    context.beginPath();
    context.rect(x, track.top, length - 3, TRACK.height);
    context.clip();
    context.fillStyle = textColour;
    context.fillText(slice.text, x + 4, track.top + TRACK.height / 2);
    context.restore();
  }
  columns.forEach((column, x) => fill(column.slice, x, 1, column.filled));
}

function showTimeline() {
  const whole = { from: run.timeline.from, to: Math.max(run.timeline.to, run.timeline.from + 1000) };
  let height = 0;
  const tracks = run.timeline.tracks.map((track, at, all) => {
    const opensGroup = track.group !== all[at - 1]?.group;
    const top = height + (opensGroup ? TRACK.height : 0);
    height = top + TRACK.height + TRACK.gap;
    return { ...track, opensGroup, top, slices: unpackSlices(track.slices) };
  });
  byId("timeline").hidden = tracks.length === 0;
  if (tracks.length === 0) return;
  const canvas = byId("tracks");
  const view = { ...whole };
  let current = Math.max(0, tracks.findIndex((track) => !track.ranges));

  const fractionAt = (event) => (event.offsetX - TRACK.names) / (canvas.clientWidth - TRACK.names);

  function sliceAt(track, fraction) {
    const ns = view.from + fraction * (view.to - view.from);
    const reach = (2 * (view.to - view.from)) / canvas.clientWidth;
    const at = track ? firstFrom(track.slices, ns) : 0;
    const near = [track?.slices[at], track?.slices[at - 1]];
    const slice = near.find((each) => each?.start <= ns + reach && each.end >= ns - reach);
    byId("hovered").textContent = slice ? describeSlice(slice) : "";
    return slice;
  }

  const sliceUnder = (event) =>
    sliceAt(tracks.findLast((track) => track.top <= event.offsetY), fractionAt(event));

  function paint() {
    const { context, width } = resetCanvas(canvas, height);
    if (width <= TRACK.names) return;
    drawTimeAxis(resetCanvas(byId("axis"), 18).context, view.from, view.to, TRACK.names, width, 9);
    for (const track of tracks) {
      const middle = track.top + TRACK.height / 2;
      context.fillStyle = themeColour("text");
      if (track.opensGroup) context.fillText(track.group, 0, middle - TRACK.height);
      context.fillStyle = themeColour("faint");
      context.fillText(track.name, 6, middle, TRACK.names - 12);
      drawTrack(context, track, view, width);
    }
    if (canvas.matches(":focus-visible")) {
      context.fillStyle = themeColour("text");
      context.fillRect((TRACK.names + width) / 2 - 1, tracks[current].top - 2, 2, TRACK.height + 4);
    }
    const step = (view.to - view.from) / 100;
    const bounds = [view.from, view.to].map((ns) => timestamp(ns, step).replace(" ", "").replace("µ", "u"));
    const { resolution, hidden } = run.timeline;
    byId("timeline-note").textContent =
      `Showing --from ${bounds[0]} --to ${bounds[1]}.` +
      (resolution > 0 ? ` Launches within ${duration(resolution)} are merged; export with those flags to see more of them.` : "") +
      (hidden > 0 ? ` ${count(hidden)} more tracks are in --format perfetto.` : "");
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
    current = clamp(current + by, 0, tracks.length - 1);
    canvas.parentElement.scrollTop = tracks[current].top - canvas.parentElement.clientHeight / 2;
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
    Enter: () => chooseSlice(sliceAt(tracks[current], 0.5)),
  };
  canvas.onkeydown = (event) => {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    sliceAt(tracks[current], 0.5);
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
  byId("zoom-all").onclick = keys.Home;
  painters.push(paint);
}
