// The small pictures on cards: scalp maps, load bars and spectra.
"use strict";

// Blue below zero and red above: five stops of ColorBrewer's RdBu.
const DIVERGING = [
  [33, 102, 172],
  [146, 197, 222],
  [247, 247, 247],
  [244, 165, 130],
  [178, 24, 43],
];
const MOST_BARS = 8;
// A spectrum reaches this many dB under its peak, at most and at least.
const DEEPEST_DB = 80,
  SHALLOWEST_DB = 20;

const patterns = subject.patterns ? unpackRows(subject.patterns, subject.names.length, Float32Array) : [];
const heads = (subject.heads ?? []).map((head) => ({
  ...head,
  grids: unpackRows(head.grids, subject.names.length, Float32Array),
}));

/** Draw this mix of the stored patterns: on the head where it is largest, or as bars if it lies on none. */
function drawPattern(canvas, mix) {
  const pattern = weightedSum(mix, (i) => patterns[i], CHANNELS);
  const maps = heads.map((head) => ({
    head,
    grid: weightedSum(mix, (i) => head.grids[i], head.grids[0].length),
  }));
  const best = maps.sort((a, b) => peak(b.grid) - peak(a.grid))[0];
  const isOnHead = best && peak(best.grid) > peak(pattern) / 4;
  canvas.classList.toggle("bars", !isOnHead);
  if (isOnHead) drawScalp(canvas, best.head, best.grid);
  else drawBars(canvas, pattern);
  canvas.title = `Largest in ${strongest(pattern, 3)
    .map((index) => channels.names[index])
    .join(", ")}`;
}

function strongest(pattern, count) {
  return range(CHANNELS)
    .sort((a, b) => Math.abs(pattern[b]) - Math.abs(pattern[a]))
    .slice(0, count);
}

function drawScalp(canvas, head, grid) {
  const { pen, width, height } = blank(canvas),
    cells = Math.sqrt(grid.length),
    reach = peak(grid);
  const image = new ImageData(cells, cells);
  grid.forEach((value, cell) => {
    const place = 2 + (2 * value) / reach,
      stop = Math.min(Math.floor(place), 3);
    const colour = DIVERGING[stop].map((part, i) => part + (place - stop) * (DIVERGING[stop + 1][i] - part));
    image.data.set([...colour, 255], 4 * cell);
  });
  const small = element("canvas", { width: cells, height: cells });
  small.getContext("2d").putImageData(image, 0, 0);

  const radius = height / 2 - 5,
    x = width / 2,
    y = height / 2 + 3;
  pen.save();
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.clip();
  pen.drawImage(small, x - radius, y - radius, 2 * radius, 2 * radius);
  pen.restore();
  // The outline is still the path. The nose and the ears join it.
  pen.moveTo(x - 6, y - radius);
  pen.lineTo(x, y - radius - 6);
  pen.lineTo(x + 6, y - radius);
  for (const side of [-1, 1]) {
    pen.moveTo(x + side * radius, y - 7);
    pen.quadraticCurveTo(x + side * (radius + 8), y, x + side * radius, y + 7);
  }
  Object.assign(pen, { strokeStyle: SOFT, lineWidth: 1 });
  pen.stroke();
  for (const [right, front] of head.places)
    fill(pen, "#0007", x + right * radius - 0.5, y - front * radius - 0.5, 1, 1);
  if (heads.length > 1) write(pen, head.name, 0, 6, { size: 9 });
}

function drawBars(canvas, pattern) {
  const { pen, width, height } = blank(canvas),
    reach = peak(pattern) || 1;
  const shown = strongest(pattern, MOST_BARS),
    step = Math.min(height / shown.length, 16);
  // A few channels keep their order, so that cards can be compared.
  if (CHANNELS <= MOST_BARS) shown.sort((a, b) => a - b);
  const left = width / 2,
    half = (width - left) / 2,
    top = (height - step * shown.length) / 2;
  shown.forEach((index, place) => {
    const y = top + (place + 0.5) * step,
      colour = `rgb(${DIVERGING.at(pattern[index] < 0 ? 0 : -1)})`;
    write(pen, channels.names[index], left - 3, y, { align: "right", size: 10, most: left - 3 });
    fill(pen, colour, left + half, y - 0.35 * step, (pattern[index] / reach) * half, 0.7 * step);
  });
  fill(pen, GREY, left + half - 0.5, top, 1, step * shown.length);
}

/** Draw spectra, given as [power in each band, colour], in decibels against the logarithm of frequency. */
function drawSpectra(canvas, lines) {
  const { pen, width, height } = blank(canvas),
    { frequencies, unit } = subject.spectra,
    bottom = height - 13;
  const [low, high] = [frequencies[0], frequencies.at(-1)].map(Math.log10);
  const x = (frequency) => ((Math.log10(frequency) - low) / (high - low)) * width;
  const label = unit.replace("cycles per ", "/");
  write(pen, label, width, height - 5, { align: "right", size: 10 });
  const end = width - pen.measureText(label).width - 3;
  for (let decade = Math.ceil(low); decade <= high; decade++) {
    const text = formatNumber(10 ** decade),
      at = x(10 ** decade);
    fill(pen, LIGHT, Math.round(at), 0, 1, bottom + 2);
    if (at + 3 * text.length < end)
      write(pen, text, Math.max(at, 3 * text.length), height - 5, { align: "center", size: 10 });
  }
  fill(pen, LIGHT, 0, bottom, width, 1);
  const levels = lines.map(([power]) =>
    Array.from(power, (value) => 10 * Math.log10(Math.max(value, 1e-300))),
  );
  const top = Math.max(...levels.flat()),
    depth = clamp(top - Math.min(...levels.flat()), SHALLOWEST_DB, DEEPEST_DB);
  lines.forEach(([, colour], i) => {
    const look = { level: top, gain: (bottom - 3) / depth, middle: 2, colour, width: 1.3 };
    drawLine(
      pen,
      frequencies.map(x),
      levels[i].map((level) => Math.max(level, top - depth)),
      look,
    );
  });
}
