// Small helpers for the document, numbers and canvases. Users' text only ever goes in as text.
"use strict";

// Okabe and Ito's palette, as in sigpca's figures.
const INK = "#1a1a1a",
  BLUE = "#0072b2",
  ORANGE = "#d55e00";
const SOFT = "#595959",
  GREY = "#a6abb0",
  LIGHT = "#e3e6e9";
const EVENT_COLOURS = ["#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#0072b2"];

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Make an element. Children that are strings become text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Decode base64 into `bytes` from `offset` on, and return how many bytes it held. */
function decodeInto(text, bytes, offset) {
  const binary = atob(text);
  for (let i = 0; i < binary.length; i++) bytes[offset + i] = binary.charCodeAt(i);
  return binary.length;
}

/** Return the typed array that Python packed. */
function unpack(text, Type = Float64Array) {
  const bytes = new Uint8Array(text.length);
  return new Type(bytes.buffer, 0, decodeInto(text, bytes, 0) / Type.BYTES_PER_ELEMENT);
}

/** Return the rows of a packed matrix, in double precision. */
function unpackRows(text, count, Type = Float64Array) {
  const values = new Float64Array(unpack(text, Type)),
    width = values.length / count;
  return range(count).map((row) => values.subarray(row * width, (row + 1) * width));
}

/** Return the sum of `arrayAt(i)` times `weights[i]`. Arrays of no weight are never asked for. */
function weightedSum(weights, arrayAt, length) {
  const sum = new Float64Array(length);
  const used = range(weights.length).filter((i) => weights[i] !== 0);
  // Four at a time is twice as fast, as the sum is read and written less often.
  while (used.length >= 4) {
    const four = used.splice(0, 4);
    addFour(sum, ...four.map((i) => weights[i]), ...four.map(arrayAt));
  }
  for (const i of used) addOne(sum, weights[i], arrayAt(i));
  return sum;
}

function addOne(sum, weight, values) {
  for (let j = 0; j < sum.length; j++) sum[j] += weight * values[j];
}

function addFour(sum, a, b, c, d, as, bs, cs, ds) {
  for (let j = 0; j < sum.length; j++) sum[j] += a * as[j] + b * bs[j] + c * cs[j] + d * ds[j];
}

/** Return the mean of the values that are not gaps. */
function mean(values, ifNone = 0) {
  let sum = 0,
    count = 0;
  for (let i = 0; i < values.length; i++) {
    if (!Number.isNaN(values[i])) {
      sum += values[i];
      count++;
    }
  }
  return count ? sum / count : ifNone;
}

/** Return the values less the straight lines through the means of a few pieces. */
function withoutDrift(values, pieces = 8) {
  const length = values.length / pieces;
  const means = range(pieces).map((i) => mean(values.subarray(i * length, (i + 1) * length), NaN));
  const known = range(pieces).filter((i) => !Number.isNaN(means[i]));
  if (known.length < 2) return values;
  const [middles, levels] = [known.map((i) => (i + 0.5) * length), known.map((i) => means[i])];
  const levelled = new Float64Array(values.length);
  for (let i = 0, next = 1; i < values.length; i++) {
    if (i > middles[next] && next + 1 < known.length) next++;
    const share = (i - middles[next - 1]) / (middles[next] - middles[next - 1]);
    levelled[i] = values[i] - levels[next - 1] - share * (levels[next] - levels[next - 1]);
  }
  return levelled;
}

/** Return the largest size among the values, gaps aside. */
function peak(values, level = 0) {
  let most = 0;
  for (let i = 0; i < values.length; i++) {
    if (Math.abs(values[i] - level) > most) most = Math.abs(values[i] - level);
  }
  return most;
}

/** Return the largest of 1, 2, 5, 10, 20, ... and 0.5, 0.2, ... that is at most `limit`. */
function roundAmount(limit) {
  const decade = 10 ** Math.floor(Math.log10(limit));
  return decade * ([5, 2].find((step) => step * decade <= limit) ?? 1);
}

const numberFormats = new Map();

/** Return a number format. They are slow to make, so each is kept. */
function numberFormat(options) {
  const key = JSON.stringify(options);
  if (!numberFormats.has(key)) numberFormats.set(key, new Intl.NumberFormat("en", options));
  return numberFormats.get(key);
}

function formatNumber(value, digits = 4) {
  if (Number.isNaN(value)) return "gap";
  const size = Math.abs(value);
  const notation = size && (size < 1e-4 || size >= 1e9) ? "scientific" : "standard";
  return numberFormat({ maximumSignificantDigits: digits, notation }).format(value).toLowerCase();
}

const withUnit = (value, unit, digits) => `${formatNumber(value, digits)} ${unit}`.trim();

/** Clear a canvas, and return its context, which counts in CSS pixels, with its size in them. */
function blank(canvas) {
  const width = canvas.clientWidth,
    height = canvas.clientHeight,
    ratio = Math.min(devicePixelRatio, 2);
  const across = Math.round(width * ratio),
    down = Math.round(height * ratio);
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height, ratio };
}

/** Write text, cut short if it is wider than `most`. */
function write(
  pen,
  text,
  x,
  y,
  { colour = SOFT, align = "left", size = 11, bold = false, most = Infinity } = {},
) {
  pen.font = `${bold ? "600 " : ""}${size}px system-ui, sans-serif`;
  Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  const width = pen.measureText(text).width;
  if (width > most) {
    // Names often differ only at their ends.
    const letters = [...text];
    const half = Math.max(Math.floor(((letters.length * most) / width - 2) / 2), 1);
    text = [...letters.slice(0, half), "…", ...letters.slice(-half)].join("");
  }
  pen.fillText(text, x, y);
}

function fill(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

/**
 * Draw the line through (xs[i], middle - (values[i] - level) * gain). Gaps break it.
 * Points that share a pixel are drawn as their least and greatest, so that no spike is lost.
 */
function drawLine(pen, xs, values, { level, gain, middle, colour, width }) {
  const y = (value) => clamp(middle - (value - level) * gain, -1e4, 1e4);
  pen.beginPath();
  for (let i = 0, last = NaN; i < values.length;) {
    const x = xs[i];
    const first = values[i++];
    if (Number.isNaN(first)) {
      last = NaN;
      continue;
    }
    let least = first;
    let most = first;
    for (const edge = Math.floor(x) + 1; i < values.length && xs[i] < edge && !Number.isNaN(values[i]); i++) {
      if (values[i] < least) least = values[i];
      if (values[i] > most) most = values[i];
    }
    // A point between two gaps has no line, so each run starts with a short dash.
    if (Number.isNaN(last)) pen.moveTo(x - 1, y(first));
    // Starting from the nearer end halves the ink of a dense line, and the time to draw it.
    const isRising = (Number.isNaN(last) ? first : last) < (least + most) / 2;
    last = isRising ? most : least;
    pen.lineTo(x, y(isRising ? least : most));
    if (most > least) pen.lineTo(x, y(last));
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "bevel" });
  pen.stroke();
}
