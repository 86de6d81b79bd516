"use strict";
const form = document.getElementById("filters");
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const PROBLEMS = ["fail", "crash", "timeout", "not-run", "warn"];

const findings = all(".finding").map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  sightings: all(".sighting", element),
}));
const rules = all("#matrix tr[data-rule]").map((element) => ({
  element,
  text: `${element.textContent} ${element.cells[0].title}`.toLowerCase(),
  cells: all("td:not(.requires)", element),
}));

function applyFilters() {
  const [status, area, device, text] = ["status", "area", "device", "text"].map((name) => form.elements[name].value);
  const words = text.toLowerCase().split(/\s+/);
  const statuses = status === "problems" ? PROBLEMS : [status];
  const hasStatus = (element) => !status || statuses.some((each) => element.matches(`.${each}, [data-also~=${each}]`));
  const hasWords = (item) => words.every((word) => item.text.includes(word));
  const inArea = (element) => !area || element.closest("[data-area]").dataset.area === area;

  const rulesOfFindings = new Set();
  for (const finding of findings) {
    const { element, sightings } = finding;
    for (const sighting of sightings) sighting.hidden = Boolean(device) && sighting.dataset.device !== device;
    element.hidden = !(hasStatus(element) && inArea(element) && hasWords(finding) && sightings.some((s) => !s.hidden));
    if (!element.hidden) rulesOfFindings.add(element.dataset.rule);
  }
  for (const rule of rules) {
    const { element, cells } = rule;
    const shown = (device ? [cells[device]] : cells).some(hasStatus) && inArea(element);
    element.hidden = !(shown && (hasWords(rule) || rulesOfFindings.has(element.dataset.rule)));
  }
  for (const row of all("#matrix tr")) {
    const cells = all(":scope > :not(:first-child, .requires)", row);
    cells.forEach((cell, index) => (cell.hidden = Boolean(device) && String(index) !== device));
  }
  for (const panel of all(".panel[data-device]")) panel.hidden = Boolean(device) && panel.dataset.device !== device;
  for (const group of all(".tier, #matrix tbody")) group.hidden = !group.querySelector("[data-rule]:not([hidden])");

  const shown = (items) => items.filter((item) => !item.element.hidden).length;
  document.getElementById("no-finding").hidden = shown(findings) > 0 || findings.length === 0;
  document.getElementById("no-rule").hidden = shown(rules) > 0 || rules.length === 0;
  form.elements.shown.value = `${shown(findings)} of ${findings.length} findings, ${shown(rules)} of ${rules.length} rules`;
}

// A link opens what it points to, even if the filters were hiding it.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    form.reset();
    applyFilters();
  }
  const details = target.closest("details");
  if (details) details.open = true;
  target.scrollIntoView();
}

function showStorage(select) {
  for (const element of all("[data-storage]", select.closest(".timings"))) {
    element.toggleAttribute("hidden", element.dataset.storage !== select.value);
  }
}

// Pointing at a name in a legend picks its line out.
function pickOut(chart, entry) {
  for (const path of all(".plots path", chart)) {
    path.classList.remove("dimmed");
    if (entry && path.getAttribute("class") !== entry.className) path.classList.add("dimmed");
  }
}

for (const select of all(".storage select")) select.addEventListener("input", () => showStorage(select));
for (const chart of all(".chart")) {
  chart.addEventListener("pointerover", (event) => pickOut(chart, event.target.closest(".legend li")));
  chart.addEventListener("pointerleave", () => pickOut(chart, null));
}
form.hidden = false;
form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("pageshow", applyFilters);
applyFilters();
reveal(location.hash);
