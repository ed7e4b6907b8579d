// SPDX-License-Identifier: MIT
// Zoom and search for the flame graph, which is a complete picture without them.
// Names are only ever read from attributes and written as text.
"use strict";

const svg = document.documentElement;
const container = document.getElementById("boxes");
const statusLine = document.getElementById("status");
const [left, graphWidth, character, padding] =
  ["left", "width", "character", "padding"].map((key) => Number(container.dataset[key]));
const HINT = "Click a box to zoom, and press Escape to zoom out.";
const ROUNDING = 1e-5; // In percent.

const boxes = new Map([...container.children].map((group) => [group, {
  group,
  name: group.dataset.name,
  depth: Number(group.dataset.depth),
  start: Number(group.dataset.start),
  end: Number(group.dataset.start) + Number(group.dataset.percent),
}]));
const root = boxes.get(container.firstElementChild);
let restingStatus = HINT;

function fitted(name, width) {
  const room = Math.floor((width - 2 * padding) / character);
  const characters = [...name];
  if (characters.length <= room) return name;
  return room < 3 ? "" : characters.slice(0, room - 1).join("") + "\u2026";
}

function spans(outer, inner) {
  return outer.start <= inner.start + ROUNDING && inner.end <= outer.end + ROUNDING;
}

function zoom(focus) {
  const scale = graphWidth / (focus.end - focus.start);
  for (const box of boxes.values()) {
    const isCaller = box.depth < focus.depth;
    const shown = isCaller ? spans(box, focus) : spans(focus, box);
    box.group.style.display = shown ? "" : "none";
    box.group.classList.toggle("caller", isCaller);
    if (!shown) continue;
    const x = left + (isCaller ? 0 : (box.start - focus.start) * scale);
    const width = isCaller ? graphWidth : (box.end - box.start) * scale;
    const [, rect, label] = box.group.children;
    rect.setAttribute("x", x);
    rect.setAttribute("width", width);
    label.setAttribute("x", x + padding);
    label.textContent = fitted(box.name, width);
  }
}

// A box that lies on another match is already counted.
function coveredPercent(matches) {
  let covered = 0;
  let end = 0;
  for (const box of matches.sort((a, b) => a.start - b.start)) {
    covered += Math.max(0, box.end - Math.max(box.start, end));
    end = Math.max(end, box.end);
  }
  return covered;
}

function search(text) {
  const wanted = text.toLowerCase();
  const matches = [];
  for (const box of boxes.values()) {
    const found = wanted !== "" && box !== root && box.name.toLowerCase().includes(wanted);
    box.group.classList.toggle("found", found);
    if (found) matches.push(box);
  }
  restingStatus = wanted === "" ? HINT : `Found in ${coveredPercent(matches).toFixed(2)}% of all.`;
  statusLine.textContent = restingStatus;
}

function addSearchField() {
  const size = { x: left + graphWidth - 260, y: 8, width: 260, height: 26 };
  const holder = document.createElementNS(svg.namespaceURI, "foreignObject");
  for (const [key, value] of Object.entries(size)) holder.setAttribute(key, value);
  const field = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
  field.type = "search";
  field.placeholder = "Search";
  field.setAttribute("aria-label", "Search for a function or a domain");
  field.style.cssText = "width:100%;box-sizing:border-box";
  field.addEventListener("input", () => search(field.value));
  holder.append(field);
  svg.append(holder);
}

container.addEventListener("click", (event) => zoom(boxes.get(event.target.closest("g"))));
container.addEventListener("mouseover", (event) => {
  statusLine.textContent = event.target.closest("g").firstElementChild.textContent;
});
container.addEventListener("mouseout", () => { statusLine.textContent = restingStatus; });
document.addEventListener("keydown", (event) => { if (event.key === "Escape") zoom(root); });
addSearchField();
svg.classList.add("live");
statusLine.textContent = HINT;
