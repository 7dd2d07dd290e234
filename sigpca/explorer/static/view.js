// What is in view, and when to draw again.
"use strict";

// Under this many pixels, a row has no room for its name.
const LEAST_ROW_HEIGHT = 11;
// A view too wide to draw at once from every sample is drawn again, from more, once it has been still.
const REST_MS = 300,
  REST_EFFORT = 6;
const FEWEST_ROWS_SHOWN = 16;
const isNarrow = () => matchMedia("(max-width: 760px)").matches;

const [DATA, RESULT] = hasComponents ? ["Data", "Result"] : ["Before", "After"];
/** Each layout's panels, and in each panel the signals that are drawn, with their colours. */
const LAYOUTS = {
  "Side by side": [[["data", DATA, INK]], [["result", RESULT, BLUE]], [["removed", "Removed", ORANGE]]],
  Overlay: [
    [
      ["data", DATA, "#85898d"],
      ["result", RESULT, BLUE],
    ],
  ],
  Removed: [[["removed", "Removed", ORANGE]]],
  ...(hasComponents && { Scores: [[["score", "The components' scores", INK]]] }),
};

const view = {
  layout: isNarrow() ? "Overlay" : "Side by side",
  /** The first row in view, and how many are. */
  from: 0,
  span: about.time.page,
  gain: 1,
  hidesDrift: false,
  /** The first channel in view, and how many fit. */
  firstRow: 0,
  rowsShown: CHANNELS,
  /** The event that was last jumped to. */
  event: null,

  get to() {
    return this.from + this.span;
  },

  get rowCount() {
    return this.layout === "Scores" ? choice.count : CHANNELS;
  },

  get firstOnTop() {
    return channels.firstOnTop || this.layout === "Scores";
  },

  show(from, span = this.span) {
    this.span = clamp(span, Math.min(FEWEST_ROWS_SHOWN, ROWS), ROWS);
    this.from = clamp(from, 0, ROWS - this.span);
    redraw();
  },

  centreOn(row, span = this.span) {
    this.show(row - span / 2, span);
  },

  /** Zoom, keeping in place what is this share of the way across. */
  zoom(factor, share = 0.5) {
    const span = clamp(this.span / factor, Math.min(FEWEST_ROWS_SHOWN, ROWS), ROWS);
    this.show(this.from + share * (this.span - span), span);
  },

  /** Move down the screen by this many channels. */
  moveDown(rows) {
    this.firstRow = clamp(
      this.firstRow + (this.firstOnTop ? rows : -rows),
      0,
      this.rowCount - this.rowsShown,
    );
    redraw();
  },

  set(changes) {
    Object.assign(this, changes);
    redraw();
  },
};

/** The functions that draw the page's parts, and those to call first when the choice has changed. */
const painters = [],
  choiceListeners = [];
let refinement;
let isRedrawDue = false,
  isChoiceChanged = true;

function redraw() {
  if (!isRedrawDue) requestAnimationFrame(() => drawNow());
  isRedrawDue = true;
}

function choiceChanged() {
  isChoiceChanged = true;
  redraw();
}

/** Draw everything. With more `effort`, a wide view takes that many times the points. */
function drawNow(effort = 1) {
  clearTimeout(refinement);
  isRedrawDue = false;
  if (isChoiceChanged) {
    choice?.update();
    for (const listener of choiceListeners) listener();
  }
  isChoiceChanged = false;
  for (const paint of painters) paint(effort);
  if (effort === 1 && traces.signals?.points.isThinned)
    refinement = setTimeout(drawNow, REST_MS, REST_EFFORT);
}
