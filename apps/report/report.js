// The page: the verdict, the curves over the sweep, and the pictures of the point that the sliders choose.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const { axes, columns } = report;

const pointAt = (coordinates) => coordinates.reduce((point, index, i) => point * axes[i].labels.length + index, 0);

function coordinatesOf(point) {
  const coordinates = [];
  for (const axis of [...axes].reverse()) {
    coordinates.unshift(point % axis.labels.length);
    point = Math.floor(point / axis.labels.length);
  }
  return coordinates;
}

// The steps of a search lie on no line, so they get a slider but no curves.
const swept = axes.map((_, i) => i).slice(report.isSearch ? 1 : 0);
const longest = [...swept].sort((i, j) => axes[j].labels.length - axes[i].labels.length);
const view = { at: coordinatesOf(report.best), column: 0, across: longest[0], down: longest[1] };
const moved = (changes) => Object.assign([...view.at], changes);

function cleared(id) {
  byId(id).replaceChildren();
  return byId(id);
}

function drawCurves() {
  const parent = cleared("curves");
  if (swept.length > 1 && view.across !== view.down) {
    const column = columns[view.column];
    const cell = (i, j) => {
      const at = moved({ [view.across]: i, [view.down]: j });
      const point = pointAt(at);
      return { value: column.values[point], isBest: point === report.best, isCurrent: point === pointAt(view.at), choose: () => draw({ at }) };
    };
    heatMap(parent, column.label, axes[view.across], axes[view.down], cell, column.log);
  }
  const axis = axes[view.across];
  if (!axis) return;
  const points = axis.labels.map((_, i) => pointAt(moved({ [view.across]: i })));
  const numeric = axis.numbers.length > 0;
  for (const column of columns) {
    const y = points.map((point) => column.values[point]);
    if (y.every((value) => value === null)) continue;
    const plot = {
      title: column.label,
      xLabel: axis.key + (axis.unit ? ` (${axis.unit})` : ""),
      x: numeric ? axis.numbers : points.map((_, i) => i),
      names: numeric ? undefined : axis.labels,
      log: axis.log,
      logY: column.log,
      lines: [{ y, spreads: points.map((point) => column.spreads[point]) }],
      marks: report.marks.filter((mark) => mark.axis === axis.key && mark.value !== null),
      current: view.at[view.across],
    };
    lineChart(parent, plot, ...(columns.length > 2 ? [330, 195] : []));
  }
}

function drawPoint() {
  const point = pointAt(view.at);
  const scene = report.scenes[point];
  axes.forEach((axis, i) => {
    byId(`slider-${i}`).value = view.at[i];
    byId(`value-${i}`).textContent = axis.labels[view.at[i]];
  });
  const spread = (column) => (column.spreads[point] ? ` ± ${show(column.spreads[point], 2)}` : "");
  const measures = columns.filter((column) => column.values[point] !== null).map((column) => `${column.label} ${show(column.values[point])}${spread(column)}`);
  byId("readout").textContent = (report.hasBest && point === report.best ? "★ " : "") + measures.join("  ·  ");
  byId("note").textContent = report.notes[point] ?? "";
  const panels = cleared("panels");
  const side = scene.panels.length > 2 ? 250 : 480;
  scene.panels.forEach((panel, i) => imagePanel(panels, panel.png ? panel : report.scenes[panel.sameAs].panels[i], side));
  const profiles = cleared("profiles");
  for (const plot of scene.plots ?? []) lineChart(profiles, plot); // A resumed run may have scenes of format 1.
}

function drawOverview() {
  const parent = cleared("overview");
  const choose = (point) => draw({ at: coordinatesOf(point) });
  for (const plot of report.plots.filter((one) => one.ofPoints)) lineChart(parent, { ...plot, current: pointAt(view.at), choose }, 440, 250);
}

function draw(changes = {}) {
  Object.assign(view, changes);
  drawOverview();
  drawCurves();
  drawPoint();
}

function addChoice(label, key, names) {
  const select = add(add(byId("choices"), "label", {}, `${label} `), "select", { id: key });
  for (const name of names) add(select, "option", {}, name);
  select.selectedIndex = view[key];
  select.addEventListener("change", () => draw({ [key]: select.selectedIndex }));
}

document.title = byId("title").textContent = report.title;
for (const { label, text } of report.verdict) {
  add(byId("verdict"), "dt", {}, label);
  add(byId("verdict"), "dd", {}, text);
}
for (const warning of report.warnings) add(byId("warnings"), "li", {}, warning);
axes.forEach((axis, i) => {
  add(byId("sliders"), "label", { for: `slider-${i}` }, axis.key);
  const slider = add(byId("sliders"), "input", { id: `slider-${i}`, type: "range", max: axis.labels.length - 1 });
  add(byId("sliders"), "output", { id: `value-${i}` });
  slider.addEventListener("input", () => draw({ at: moved({ [i]: Number(slider.value) }) }));
});
if (swept.length > 1) {
  addChoice("Map of", "column", columns.map((column) => column.label));
  addChoice("across", "across", axes.map((axis) => axis.key));
  addChoice("and up", "down", axes.map((axis) => axis.key));
}
for (const plot of report.plots.filter((one) => !one.ofPoints)) lineChart(byId("evidence"), plot);
draw();
