// Charts as SVG. Every name is set as text, never as markup.

const LINE_COLOURS = ["#1f66ad", "#d9730d", "#3b8a4f"];
const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

function add(parent, tag, attributes = {}, text = "") {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const element = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function show(value, digits = 3) {
  if (value === null) return "undefined";
  const rounded = Number(value.toPrecision(digits));
  return rounded !== 0 && (Math.abs(rounded) < 1e-3 || Math.abs(rounded) >= 1e6) ? rounded.toExponential() : String(rounded);
}

const shorten = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

/** The greatest of 1, 2 or 5 times a power of ten that is at most `limit`. */
function roundDown(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * [5, 2, 1].find((factor) => factor * power <= limit * 1.000001);
}

function ticksBetween(low, high, log) {
  const ticks = [];
  if (log && high > 8 * low) {
    for (let exponent = Math.floor(Math.log10(low)); 10 ** exponent <= high; ++exponent) {
      for (const factor of high > 300 * low ? [1] : [1, 2, 5]) ticks.push(factor * 10 ** exponent);
    }
  } else {
    const step = roundDown((high - low) / 2.6);
    for (let count = Math.ceil(low / step); count * step <= high; ++count) ticks.push(count * step);
  }
  return ticks.filter((tick) => tick >= low && tick <= high).map((tick) => [tick, show(tick, 6)]);
}

/** Maps the range of `values`, widened by `slack`, onto the stretch from `start` to `end`. */
function scale(values, start, end, log = false, slack = 0.05) {
  const warp = log ? Math.log : (value) => value;
  const warped = values.filter((value) => value !== null).map(warp).filter(Number.isFinite);
  let low = warped.reduce((a, b) => Math.min(a, b), warped[0] ?? 0);
  let high = warped.reduce((a, b) => Math.max(a, b), low);
  const margin = high - low > 1e-9 * Math.abs(high) ? slack * (high - low) : Math.abs(high) / 10 || 1;
  [low, high] = [low - margin, high + margin];
  const place = (value) => start + ((warp(value) - low) / (high - low)) * (end - start);
  place.ticks = log ? ticksBetween(Math.exp(low), Math.exp(high), true) : ticksBetween(low, high, false);
  return place;
}

function figure(parent, title, width, height, detail = "") {
  const element = add(parent, "figure");
  add(add(element, "figcaption", {}, title), "small", {}, detail);
  return add(element, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
}

function labelAxes(svg, box, x, y, xLabel, yLabel) {
  add(svg, "rect", { class: "frame", x: box.left, y: box.top, width: box.right - box.left, height: box.bottom - box.top });
  for (const [value, text] of x.ticks) add(svg, "text", { x: x(value), y: box.bottom + 15, "text-anchor": "middle" }, text);
  for (const [value, text] of y.ticks) add(svg, "text", { x: box.left - 5, y: y(value) + 4, "text-anchor": "end" }, text);
  add(svg, "text", { x: (box.left + box.right) / 2, y: box.bottom + 32, "text-anchor": "middle" }, xLabel);
  add(svg, "text", { transform: `translate(11 ${(box.top + box.bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, yLabel);
}

/** Ticks at whole numbers, named by as many of the labels as fit. */
function namedTicks(labels, room) {
  const every = Math.ceil(labels.length / room);
  return labels.map((label, index) => [index, Number(label) ? show(Number(label), 4) : shorten(label, 13)]).filter(([index]) => index % every === 0);
}

/** `plot` may have `names` for its x, `marks`, a `current` index, a function to `choose` one, and for each line `spreads`. */
function lineChart(parent, plot, width = 560, height = 230) {
  const svg = figure(parent, plot.title, width, height, plot.choose ? "Click a dot to see it." : "");
  drawPlot(svg, plot, { left: plot.yLabel ? 70 : 58, right: width - 14, top: plot.marks?.length ? 18 : 8, bottom: height - 38 }, plot.names ? 0.15 : 0.03);
}

function drawPlot(svg, plot, box, slack) {
  const marks = plot.marks ?? [];
  const ends = (line, i) => [-1, 1].map((side) => line.y[i] + side * (line.spreads?.[i] ?? 0));
  const heights = plot.lines.flatMap((line) => line.y.flatMap((value, i) => (value === null ? [] : ends(line, i))));
  const x = scale([...plot.x, ...marks.map((mark) => mark.value)], box.left, box.right, plot.log, slack);
  const y = scale(heights, box.bottom, box.top, plot.logY && heights.every((value) => value > 0));
  if (plot.names) x.ticks = namedTicks(plot.names, 4);
  for (const [value] of y.ticks) add(svg, "path", { class: "grid", d: `M${box.left} ${y(value)}H${box.right}` });
  for (const [value] of x.ticks) add(svg, "path", { class: "grid", d: `M${x(value)} ${box.top}V${box.bottom}` });
  labelAxes(svg, box, x, y, plot.xLabel, plot.yLabel ?? "");
  for (const mark of marks) {
    add(svg, "path", { d: `M${x(mark.value)} ${box.top}V${box.bottom}`, stroke: "#3b8a4f", "stroke-dasharray": "4 3" });
    const centre = Math.min(Math.max(x(mark.value), 70), box.right - 56);
    add(svg, "text", { x: centre, y: box.top - 5, "text-anchor": "middle", style: "fill: #3b8a4f" }, mark.label);
  }
  plot.lines.forEach((line, index) => {
    const stroke = LINE_COLOURS[index];
    const known = plot.x.map((_, i) => i).filter((i) => line.y[i] !== null && plot.x[i] !== null).sort((i, j) => plot.x[i] - plot.x[j]);
    const points = known.map((i) => `${x(plot.x[i]).toFixed(1)},${y(line.y[i]).toFixed(1)}`).join(" ");
    const isLoose = plot.ofPoints && index === 0;
    if (!plot.names && !isLoose) add(svg, "polyline", { points, stroke, fill: "none", "stroke-width": 1.5, "pointer-events": "none" });
    if (plot.lines.length > 1) add(svg, "text", { x: box.left + 8, y: box.top + 15 * (index + 1), style: `fill: ${stroke}` }, line.name);
    for (const i of plot.current === undefined || index > 0 ? [] : known) {
      const [low, high] = ends(line, i).map(y);
      add(svg, "path", { d: `M${x(plot.x[i])} ${low}V${high}`, stroke });
      const current = i === plot.current;
      const dot = add(svg, "circle", { cx: x(plot.x[i]), cy: y(line.y[i]), r: current ? 6 : isLoose ? 4 : 2.2, fill: current ? LINE_COLOURS[1] : stroke });
      if (!plot.choose) continue;
      dot.classList.add("cell");
      dot.addEventListener("click", () => plot.choose(i));
    }
  });
}

function viridis(share) {
  const at = Math.min(Math.max(share, 0), 0.9999) * (VIRIDIS.length - 1);
  const [from, to] = VIRIDIS.slice(Math.floor(at));
  return `rgb(${from.map((value, i) => Math.round(value + (at % 1) * (to[i] - value)))})`;
}

function labelColourBar(svg, left, top, height, place) {
  add(svg, "rect", { class: "frame", x: left, y: top, width: 12, height });
  for (const [value, text] of place.ticks) {
    add(svg, "path", { class: "frame", d: `M${left + 12} ${place(value)}h3` });
    add(svg, "text", { x: left + 17, y: place(value) + 4 }, text);
  }
}

/** cell(i, j) gives {value, isBest, isCurrent, choose}. */
function heatMap(parent, title, across, down, cell, log) {
  const svg = figure(parent, title, 660, 440, "Click a cell to see it. The star marks the best point.");
  svg.parentNode.className = "large";
  const box = { left: 100, right: 575, top: 8, bottom: 400 };
  const [width, height] = [(box.right - box.left) / across.labels.length, (box.bottom - box.top) / down.labels.length];
  const x = Object.assign((i) => box.left + (i + 0.5) * width, { ticks: namedTicks(across.labels, 7) });
  const y = Object.assign((j) => box.bottom - (j + 0.5) * height, { ticks: namedTicks(down.labels, 16) });
  const cells = across.labels.flatMap((_, i) => down.labels.map((_, j) => ({ i, j, ...cell(i, j) })));
  const values = cells.map((one) => one.value);
  const bar = scale(values, box.bottom, box.top, log && values.every((value) => value > 0), 0);
  const shareAt = (level) => (box.bottom - level) / (box.bottom - box.top);
  const outline = (one) => ({ x: x(one.i) - width / 2, y: y(one.j) - height / 2, width: width + 0.4, height: height + 0.4 });
  for (const one of cells) {
    const rect = add(svg, "rect", { ...outline(one), class: "cell", fill: one.value === null ? "#ddd" : viridis(shareAt(bar(one.value))) });
    add(rect, "title", {}, `${across.labels[one.i]}, ${down.labels[one.j]}: ${show(one.value)}`);
    rect.addEventListener("click", one.choose);
  }
  for (const one of cells) {
    if (one.isCurrent) add(svg, "rect", { ...outline(one), fill: "none", stroke: "#ff8c1a", "stroke-width": 3 });
    const star = { x: x(one.i), y: y(one.j) + 5, "text-anchor": "middle", style: "fill: #fff; font-size: 16px; pointer-events: none" };
    if (one.isBest) add(svg, "text", star, "★");
  }
  labelAxes(svg, box, x, y, across.key, down.key);
  for (let level = box.top; level < box.bottom; level += 4) {
    add(svg, "rect", { x: box.right + 12, y: level, width: 12, height: 4.4, fill: viridis(shareAt(level + 2)) });
  }
  labelColourBar(svg, box.right + 12, box.top, box.bottom - box.top, bar);
}

/** An image with its colour bar and its scale bar, and under it, on the same x, its profile along the row with the ticks. */
function imagePanel(parent, panel, side) {
  const [across, down] = panel.size.map((pixels, axis) => pixels * (panel.pixel[axis] ?? 1));
  const zoom = side / Math.max(across, down);
  const [width, height] = [across * zoom, down * zoom];
  const left = 54;
  const barHeight = Math.max(height, 100);
  const top = barHeight + 34;
  const bottom = top + 0.4 * side;
  const svg = figure(parent, panel.title, left + side + 76, panel.profile ? bottom + 38 : top, panel.detail);
  const colours = panel.signed ? { filter: "url(#signed)" } : {};
  add(svg, "image", { href: `data:image/png;base64,${panel.png}`, x: left, y: 6, width, height, preserveAspectRatio: "none", ...colours });
  add(svg, "rect", { class: "frame", x: left, y: 6, width, height });
  add(svg, "path", { d: `M${left} ${6 + ((panel.row + 0.5) / panel.size[1]) * height}h10m${width - 20} 0h10`, stroke: "#ff8c1a", "stroke-width": 2 });
  add(svg, "rect", { x: left + width + 6, y: 6, width: 12, height: barHeight, fill: "url(#grey)", ...colours });
  labelColourBar(svg, left + width + 6, 6, barHeight, scale(panel.limits, 6 + barHeight, 6, false, 0));
  const length = roundDown(side / zoom / 3);
  add(svg, "rect", { x: left, y: height + 16, width: length * zoom, height: 4 });
  add(svg, "text", { x: left + length * zoom + 6, y: height + 22 }, `${show(length)} ${panel.pixel.length ? "µm" : "px"}`);
  if (panel.profile) drawPlot(svg, panel.profile, { left, right: left + Math.max(width, side / 2), top, bottom }, 0.5 / panel.size[0]);
}
