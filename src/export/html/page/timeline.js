const LANE = { height: 20, gap: 2, names: innerWidth > 760 ? 150 : 90 };

function unpackSpans(numbers) {
  const spans = [];
  for (let at = 0, end = run.timeline.from; at < numbers.length; at += 5) {
    const [gap, length, label, launches, percent] = numbers.slice(at, at + 5);
    const [text, row] = run.timeline.labels[label];
    const start = end + gap;
    end = start + length;
    spans.push({ start, end, launches, filled: percent / 100, row, text: row < 0 ? text : run.rows[row].short });
  }
  return spans;
}

// The index of the first span that ends at `ns` or later.
function firstFrom(spans, ns) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = spans[middle].end < ns ? [middle + 1, high] : [low, middle];
  }
  return low;
}

function describeSpan(span) {
  const when = `${duration(span.end - span.start)} at ${moment(span.start, 1000)}`;
  if (span.launches === 1) return `${when}: ${span.text}`;
  return `${when}: ${count(span.launches)} merged, ${Math.round(100 * span.filled)}% busy, among them ${span.text}`;
}

// A span that is narrower than a pixel adds to that pixel's column, whose height tells how busy it was.
function drawTrack(context, track, view, width) {
  const scale = (width - LANE.names) / (view.to - view.from);
  const plain = themed(track.ranges ? "range" : "other");
  const ink = track.ranges ? themed("text") : ON_PALETTE;
  const columns = [];
  const fill = (span, x, length, filled) => {
    const height = Math.max(2, Math.min(1, filled) * LANE.height);
    context.fillStyle = PALETTE[span.row] ?? plain;
    context.fillRect(x, track.top + LANE.height - height, length, height);
  };
  for (let at = firstFrom(track.spans, view.from); track.spans[at]?.start <= view.to; at++) {
    const span = track.spans[at];
    const x = LANE.names + Math.max(0, (span.start - view.from) * scale);
    const length = Math.min(width, LANE.names + (span.end - view.from) * scale) - x;
    if (length < 1) {
      const column = (columns[Math.floor(x)] ??= { filled: 0, longest: -1 });
      column.filled += length * span.filled;
      if (length > column.longest) Object.assign(column, { span, longest: length });
      continue;
    }
    fill(span, x, length > 4 ? length - 1 : length, span.filled);
    if (length < 30 || span.launches > 1) continue;
    context.save();
    context.beginPath();
    context.rect(x, track.top, length - 3, LANE.height);
    context.clip();
    context.fillStyle = ink;
    context.fillText(span.text, x + 4, track.top + LANE.height / 2);
    context.restore();
  }
  columns.forEach((column, x) => fill(column.span, x, 1, column.filled));
}

function showTimeline() {
  const whole = { from: run.timeline.from, to: Math.max(run.timeline.to, run.timeline.from + 1000) };
  let height = 0;
  const tracks = run.timeline.tracks.map((track, at, all) => {
    const opensGroup = track.group !== all[at - 1]?.group;
    const top = height + (opensGroup ? LANE.height : 0);
    height = top + LANE.height + LANE.gap;
    return { ...track, opensGroup, top, spans: unpackSpans(track.spans) };
  });
  byId("timeline").hidden = tracks.length === 0;
  if (tracks.length === 0) return;
  const canvas = byId("tracks");
  const view = { ...whole };
  let current = Math.max(0, tracks.findIndex((track) => !track.ranges));

  const fractionAt = (event) => (event.offsetX - LANE.names) / (canvas.clientWidth - LANE.names);

  function spanAt(track, fraction) {
    const ns = view.from + fraction * (view.to - view.from);
    const reach = (2 * (view.to - view.from)) / canvas.clientWidth;
    const at = track ? firstFrom(track.spans, ns) : 0;
    const near = [track?.spans[at], track?.spans[at - 1]];
    const span = near.find((each) => each?.start <= ns + reach && each.end >= ns - reach);
    byId("pointed").textContent = span ? describeSpan(span) : "";
    return span;
  }

  const spanUnder = (event) =>
    spanAt(tracks.findLast((track) => track.top <= event.offsetY), fractionAt(event));

  function paint() {
    const { context, width } = pen(canvas, height);
    if (width <= LANE.names) return;
    drawMoments(pen(byId("axis"), 18).context, view.from, view.to, LANE.names, width, 9);
    for (const track of tracks) {
      const middle = track.top + LANE.height / 2;
      context.fillStyle = themed("text");
      if (track.opensGroup) context.fillText(track.group, 0, middle - LANE.height);
      context.fillStyle = themed("faint");
      context.fillText(track.name, 6, middle, LANE.names - 12);
      drawTrack(context, track, view, width);
    }
    if (canvas.matches(":focus-visible")) {
      context.fillStyle = themed("text");
      context.fillRect((LANE.names + width) / 2 - 1, tracks[current].top - 2, 2, LANE.height + 4);
    }
    const step = (view.to - view.from) / 100;
    const bounds = [view.from, view.to].map((ns) => moment(ns, step).replace(" ", "").replace("µ", "u"));
    const { grain, hidden } = run.timeline;
    byId("timeline-note").textContent =
      `Showing --from ${bounds[0]} --to ${bounds[1]}.` +
      (grain > 0 ? ` Launches within ${duration(grain)} are merged; export with those flags to see more of them.` : "") +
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

  const chooseSpan = (span) => span?.row >= 0 && choose(span.row);
  const keys = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    Home: () => zoom(0),
    ArrowLeft: () => move(-0.1),
    ArrowRight: () => move(0.1),
    ArrowUp: () => step(-1),
    ArrowDown: () => step(1),
    Enter: () => chooseSpan(spanAt(tracks[current], 0.5)),
  };
  canvas.onkeydown = (event) => {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    spanAt(tracks[current], 0.5);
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
    if (!canvas.hasPointerCapture(event.pointerId)) return void spanUnder(event);
    move(pressed.last - fractionAt(event));
    pressed.last = fractionAt(event);
  };
  canvas.onclick = (event) => Math.abs(fractionAt(event) - pressed?.first) < 0.003 && chooseSpan(spanUnder(event));
  canvas.ondblclick = (event) => zoom(4, fractionAt(event));
  canvas.onfocus = canvas.onblur = paint;
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("zoom-all").onclick = keys.Home;
  painters.push(paint);
}
