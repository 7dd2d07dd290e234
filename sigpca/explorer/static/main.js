// Fill in the page's text, and start its parts.
"use strict";

document.title = [about.name, about.title].filter(Boolean).join(": ");
byId("name").textContent = about.name;
byId("title").textContent = about.title;
byId("version").textContent = `Made by sigpca ${about.version}.`;
byId("findings").append(...about.findings.map((text) => element("li", {}, text)));
Object.assign(byId("left-out"), { textContent: about.leftOut.join(" "), hidden: !about.leftOut.length });
for (const part of document.querySelectorAll("[data-kind]")) part.hidden = part.dataset.kind !== subject.kind;

choiceListeners.push(() => overview.measure());
painters.push(
  (effort) => traces.draw(effort),
  () => overview.draw(),
  () => traces.signals && showStatus(),
);
events.start();
startCode();
startControls();
const eventsTab = events.all.length ? ["Events"] : [];
if (hasComponents) {
  cards.start();
  if (choice.count > 1) turning.start();
  startTabs(["Components", ...(choice.count > 1 ? ["Rotate"] : []), ...eventsTab]);
} else {
  startSummary();
  startTabs(events.listed[0]?.found ? ["Events", "Summary"] : ["Summary", ...eventsTab]);
}

drawNow();
if (about.opensAt !== null) view.show(about.opensAt);
else if (events.listed[0]?.found) events.jump(events.listed[0]);
