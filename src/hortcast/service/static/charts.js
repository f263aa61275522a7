// Draws each `.plot` with uPlot. Its values are read by hover, touch or the arrow keys.
import { element, say } from "./requests.js";

// Okabe and Ito's palette, as in the report's figures.
const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#888888"];
const DASHES = { solid: [], dashed: [7, 5], dotted: [2, 4] };
const BAND_OPACITY = "38";
const theme = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const colourOf = (line) => (line.colour === null ? theme("ink")() : COLOURS[line.colour]);
const drawn = new Map();

function figureOf(value, largest) {
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(largest || 1)), 0), 4);
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

function readout(plot, step) {
  const largest = Math.max(...plot.lines.flatMap((line) => line.values.map(Math.abs)));
  const parts = plot.lines.flatMap((line) => {
    const key = element("i");
    key.style.cssText = `border-color: ${colourOf(line)}; border-top-style: ${line.style}`;
    if (step === null) return element("span", "", key, line.label);
    if (line.values[step] === null) return [];
    const [low, high] = line.band?.[0][step] == null ? [] : line.band.map((edge) => figureOf(edge[step], largest));
    const range = low ? ` ${say("script.range", { low, high })}` : "";
    return element("span", "", key, `${line.label} `, element("b", "", `${figureOf(line.values[step], largest)} ${plot.unit}`), range);
  });
  return step === null ? parts : [element("b", "", plot.at_risk?.[step] ? say("script.at_risk", { time: plot.labels[step] }) : plot.labels[step]), ...parts];
}

function drawHoursAtRisk(chart, plot) {
  const { ctx, bbox } = chart;
  const place = (step) => Math.min(Math.max(Math.round(chart.valToPos(step, "x", true)), bbox.left), bbox.left + bbox.width);
  ctx.save();
  ctx.fillStyle = `${COLOURS[4]}${BAND_OPACITY}`;
  plot.at_risk?.forEach((is, step) => is && ctx.fillRect(place(step - 0.5), bbox.top, place(step + 0.5) - place(step - 0.5), bbox.height));
  ctx.restore();
}

function drawLimits(chart, plot) {
  const { ctx, bbox } = chart;
  const size = uPlot.pxRatio;
  ctx.save();
  Object.assign(ctx, { font: `600 ${11 * size}px system-ui`, textAlign: "left", textBaseline: "bottom", lineWidth: 1.5 * size });
  ctx.strokeStyle = ctx.fillStyle = theme("amber")();
  ctx.setLineDash([8 * size, 3 * size, 2 * size, 3 * size]);
  let left = bbox.left + 4 * size;
  for (const [label, level] of plot.limits) {
    const height = chart.valToPos(level, "y", true);
    ctx.stroke(new Path2D(`M${bbox.left} ${height}h${bbox.width}`));
    ctx.fillText(label, Math.min(left, bbox.left + bbox.width - ctx.measureText(label).width), height - 2 * size);
    left += ctx.measureText(label).width + 10 * size;
  }
  ctx.restore();
}

function draw(box) {
  const plot = JSON.parse(box.dataset.plot);
  const data = [plot.labels.map((_, step) => step)];
  const series = [{}];
  const bands = [];
  for (const line of plot.lines) {
    if (line.band) {
      bands.push({ series: [data.length + 1, data.length], fill: `${colourOf(line)}${BAND_OPACITY}` });
      data.push(...line.band);
      series.push(...line.band.map(() => ({ width: 0, stroke: "transparent", points: { show: false } })));
    }
    data.push(line.values);
    const paths = line.is_stepped ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear();
    const dash = DASHES[line.style].map((length) => length * uPlot.pxRatio);
    series.push({ stroke: () => colourOf(line), width: 2, dash, paths, points: { show: plot.labels.length < 10, fill: colourOf(line) } });
  }
  const levels = plot.limits.map(([, level]) => level);
  const axis = { stroke: theme("soft"), font: "12px system-ui", grid: { stroke: theme("line"), width: 1 }, ticks: { show: false } };
  const values = element("p", "readout", ...readout(plot, null));
  const options = {
    width: box.clientWidth,
    height: plot.is_low ? 145 : 225,
    series,
    bands,
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: plot.labels.join(), scales: ["x", null] } },
    scales: { x: { time: false }, y: { range: (_, low, high) => uPlot.rangeNum(Math.min(low, ...levels), Math.max(high, ...levels), 0.12, true) } },
    axes: [
      { ...axis, size: 42, splits: () => plot.ticks.map(([step]) => step), values: () => plot.ticks.map(([, words]) => words) },
      { ...axis, size: 46, space: 28 },
    ],
    padding: [10, 18, 0, 0],
    hooks: {
      drawAxes: [(chart) => drawHoursAtRisk(chart, plot)],
      draw: [(chart) => drawLimits(chart, plot)],
      setCursor: [(chart) => values.replaceChildren(...readout(plot, chart.cursor.idx ?? null))],
    },
  };
  const chart = new uPlot(options, data, box);
  box.append(values);
  const point = (event) => chart.setCursor({ left: event.clientX - chart.over.getBoundingClientRect().left, top: 10 }, true, true);
  for (const kind of ["pointerdown", "pointermove"]) chart.over.addEventListener(kind, (event) => event.pointerType !== "mouse" && point(event));
  box.addEventListener("focus", () => (values.ariaLive = "polite"));
  box.addEventListener("blur", () => (values.ariaLive = "off"));
  box.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const step = Math.min(Math.max((chart.cursor.idx ?? -1) + move, 0), plot.labels.length - 1);
    chart.setCursor({ left: chart.valToPos(step, "x"), top: 10 }, true, true);
  });
  return chart;
}

// A chart is drawn once its box has a width, which one in a folded section gets only when that opens.
const sizes = new ResizeObserver((entries) => {
  for (const { target: box } of entries.filter((entry) => entry.target.clientWidth)) {
    if (!drawn.has(box)) requestAnimationFrame(() => box.isConnected && !drawn.has(box) && drawn.set(box, draw(box)));
    else if (drawn.get(box).width !== box.clientWidth) drawn.get(box).setSize({ width: box.clientWidth, height: drawn.get(box).height });
  }
});

export function keepDrawing() {
  const refresh = () => {
    for (const [box, chart] of drawn) if (!box.isConnected) (chart.destroy(), drawn.delete(box), sizes.unobserve(box));
    document.querySelectorAll(".plot:empty").forEach((box) => sizes.observe(box));
  };
  new MutationObserver(refresh).observe(document.body, { childList: true, subtree: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawn.forEach((chart) => chart.redraw()));
  refresh();
}
