// The list of events, which jumps to each.
"use strict";

// The list grows by this many at a time.
const EVENTS_AT_ONCE = 100;

const events = {
  /** In order of time. Each has its place in the order of size as `rank`. */
  all: [],
  /** Those that the list holds, in its order. */
  listed: [],

  start() {
    const labels = [...new Set(about.events.map((event) => event[2]))];
    this.all = about.events.map(([start, stop, label, within, size, found, leftIn], rank) => {
      const colour =
        found || hasComponents ? EVENT_COLOURS[labels.indexOf(label) % EVENT_COLOURS.length] : GREY;
      return { start, stop, label, within, channel: within[0] ?? -1, size, found, leftIn, rank, colour };
    });
    this.all.sort((a, b) => a.start - b.start);
    const hasFound = this.all.some((event) => event.found);
    /** The choices of the first menu: their text, and which events they list. */
    this.filters = [
      hasFound ? ["All that was found", (event) => event.found] : ["All annotations", () => true],
      ...labels.map((label) => [label, (event) => event.label === label]),
    ];
    for (const [text, test] of this.filters) {
      byId("event-label").append(element("option", {}, `${text} (${this.all.filter(test).length})`));
    }
    byId("event-order").value = hasFound ? "size" : "time";
    byId("event-order").hidden = !hasFound;
    byId("event-choices").hidden = !this.all.length;
    byId("verdict").textContent = hasComponents ? "" : (about.findings[0] ?? "");
    byId("warnings").textContent = subject.warnings?.join(" ") ?? "";
    byId("event-label").onchange = byId("event-order").onchange = () => this.list();
    byId("more-events").onclick = () => this.extend();
    this.list();
  },

  list() {
    this.listed = this.all.filter(this.filters[byId("event-label").selectedIndex][1]);
    if (byId("event-order").value === "size") this.listed.sort((a, b) => a.rank - b.rank);
    byId("events").replaceChildren();
    this.extend();
    redraw();
  },

  extend() {
    const list = byId("events"),
      first = list.children.length;
    list.append(...this.listed.slice(first, first + EVENTS_AT_ONCE).map((event) => this.entry(event)));
    byId("more-events").hidden = list.children.length === this.listed.length;
  },

  entry(event) {
    const { start, stop, label, within, channel, size } = event,
      dot = element("i");
    dot.style.background = event.colour;
    const facts = [
      size ? withUnit(size, channels.units[channel], 3) : "",
      channel >= 0 ? `in ${channels.names[channel]}` : "",
      within.length > 1 ? `and ${within.length - 1} more` : "",
      stop - start > 1 ? `for ${clock.duration(start, stop)}` : "",
    ];
    const parts = [
      element("span", {}, label),
      element("time", {}, clock.describe(start, about.time.page / 200)),
    ];
    const detail = element("small", {}, facts.filter(Boolean).join(" "), event.leftIn ? "; left in" : "");
    return element(
      "button",
      { ariaCurrent: event === view.event, onclick: () => this.jump(event) },
      dot,
      ...parts,
      detail,
    );
  },

  jump(event) {
    const place = this.listed.indexOf(event),
      list = byId("events"),
      length = event.stop - event.start;
    while (list.children.length <= place) this.extend();
    [...list.children].forEach((entry, i) => (entry.ariaCurrent = i === place));
    view.event = event;
    // Near enough to see the event itself; a long one is shown from its start.
    const span = Math.min(view.span, about.time.page);
    view.centreOn(event.start + Math.min(length / 2, 0.4 * span), span);
    const isHidden = event.channel < view.firstRow || event.channel >= view.firstRow + view.rowsShown;
    if (event.channel >= 0 && isHidden) view.firstRow = event.channel - Math.floor(view.rowsShown / 2);
    return list.children[place];
  },

  /** Go to the next event of the list, or with -1 to the previous one. */
  step(direction) {
    if (!this.listed.length) return;
    const place = clamp(this.listed.indexOf(view.event) + direction, 0, this.listed.length - 1);
    this.jump(this.listed[place]).scrollIntoView({ block: "nearest" });
  },
};
