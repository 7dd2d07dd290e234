// Buttons, keys, dragging and the wheel.
"use strict";

const ZOOM_STEP = 2,
  GAIN_STEP = Math.SQRT2;

const ACTIONS = {
  back: (event) => view.show(view.from - view.span * (event.shiftKey ? 1 : 0.25)),
  forward: (event) => view.show(view.from + view.span * (event.shiftKey ? 1 : 0.25)),
  first: () => view.show(0),
  last: () => view.show(ROWS),
  zoomIn: () => view.zoom(ZOOM_STEP),
  zoomOut: () => view.zoom(1 / ZOOM_STEP),
  gainUp: () => view.set({ gain: Math.min(view.gain * GAIN_STEP, 2 ** 20) }),
  gainDown: () => view.set({ gain: Math.max(view.gain / GAIN_STEP, 2 ** -20) }),
  drift: () => view.set({ hidesDrift: !view.hidesDrift }),
  rowsUp: () => view.moveDown(-view.rowsShown),
  rowsDown: () => view.moveDown(view.rowsShown),
  nextEvent: () => events.step(1),
  previousEvent: () => events.step(-1),
  help: () => byId("help").showModal(),
  reset: () => {
    view.gain = 1;
    view.zoom(view.span / about.time.page);
  },
};

const KEYS = {
  arrowleft: "back",
  arrowright: "forward",
  home: "first",
  end: "last",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  arrowup: "gainUp",
  arrowdown: "gainDown",
  pageup: "rowsUp",
  pagedown: "rowsDown",
  d: "drift",
  n: "nextEvent",
  p: "previousEvent",
  0: "reset",
  "?": "help",
};

function onKey(event) {
  // Menus, the slider and the browser keep their own keys.
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    byId("help").open ||
    event.target.matches("input, select")
  )
    return;
  const action = ACTIONS[KEYS[event.key.toLowerCase()]],
    layout = Object.keys(LAYOUTS)[Number(event.key) - 1];
  if (action) action(event);
  else if (layout) view.set({ layout });
  else return;
  event.preventDefault();
}

function startTraceGestures() {
  const { canvas } = traces,
    pointers = new Map();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    showReadout(traces.locate(event.offsetX, event.offsetY));
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && showReadout(null);
  canvas.onpointermove = (event) => {
    const before = pointers.get(event.pointerId),
      place = traces.locate(event.offsetX, event.offsetY);
    if (!before) return showReadout(place);
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((each) => each !== event);
    if (other) {
      const apart = ({ clientX, clientY }) =>
        Math.hypot(clientX - other.clientX, clientY - other.clientY) + 1;
      view.zoom(apart(event) / apart(before), place?.share);
    } else {
      view.show(view.from - ((event.clientX - before.clientX) / traces.panelWidth) * view.span);
      view.moveDown((before.clientY - event.clientY) / traces.rowHeight);
    }
  };
  const onWheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      view.zoom(
        2 ** (-clamp(event.deltaY, -50, 50) / 100),
        traces.locate(event.offsetX, event.offsetY)?.share,
      );
    } else if (Math.abs(sideways) >= Math.abs(event.deltaY)) {
      view.show(view.from + (sideways / traces.panelWidth) * view.span);
    } else if (view.rowsShown < view.rowCount) {
      view.moveDown(event.deltaY / traces.rowHeight);
    } else {
      return;
    }
    event.preventDefault();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

function startOverviewGestures() {
  const { canvas } = overview,
    go = (event) => view.centreOn((event.offsetX / canvas.clientWidth) * ROWS);
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    go(event);
  };
  canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && go(event);
}

function startTabs(tabs) {
  const open = (chosen) => {
    for (const tab of byId("tabs").children) tab.ariaSelected = tab.value === chosen;
    for (const panel of byId("panels").children)
      panel.hidden = !panel.dataset.tabs.split(" ").includes(chosen);
    byId("panels").scrollTop = 0;
    redraw();
  };
  for (const text of tabs) {
    const value = text.toLowerCase();
    byId("tabs").append(element("button", { role: "tab", value, onclick: () => open(value) }, text));
  }
  open(tabs[0].toLowerCase());
}

function startControls() {
  for (const [place, layout] of Object.keys(LAYOUTS).entries()) {
    byId("layouts").append(
      element("button", { title: `Key ${place + 1}`, onclick: () => view.set({ layout }) }, layout),
    );
  }
  for (const button of document.querySelectorAll("[data-action]"))
    button.onclick = ACTIONS[button.dataset.action];
  byId("help-open").onclick = ACTIONS.help;
  byId("help-close").onclick = () => byId("help").close();
  addEventListener("keydown", onKey);
  new ResizeObserver(redraw).observe(byId("stack"));
  startTraceGestures();
  startOverviewGestures();
}
