const percent = d3.format(".0%");
const at = (index) => (row) => row[index];
const label = (key) => ({ label: inWords(data.words[key]), labelArrow: "none" });
const SERIES = [BLUE, RUST, "#2e7d5b", "#6b2fa0"];
const SYMBOLS = ["circle", "square", "triangle", "diamond2"];

// Series differ by symbol as well as by colour, and are named in a key inside the chart.
function seriesKey(series, frame) {
  return series.flatMap(({ name }, index) => [
    Plot.dot([0], { frameAnchor: frame, dx: 12, dy: 8 + 14 * index, r: 3.5, fill: SERIES[index % 4], symbol: SYMBOLS[index % 4] }),
    Plot.text([inWords(name)], { frameAnchor: frame, dx: 21, dy: 8 + 14 * index, lineAnchor: "middle" }),
  ]);
}

function againstDiagonal(series, xKey, yKey, sized) {
  const scale = { domain: [0, 1], ticks: 5, tickFormat: percent, grid: true, inset: 6 };
  return plot({
    height: 300,
    marginBottom: 36,
    x: { ...scale, ...label(xKey) },
    y: { ...scale, ...label(yKey) },
    r: { range: [2, 9] },
    marks: [
      Plot.line([[0, 0], [1, 1]], { stroke: SOFT, strokeWidth: 1, strokeDasharray: "4 3" }),
      series.flatMap(({ rows }, index) => [
        Plot.line(rows, { stroke: SERIES[index % 4], strokeWidth: 1.2 }),
        Plot.dot(rows, { fill: SERIES[index % 4], symbol: SYMBOLS[index % 4], r: sized ? at(2) : 2.5 }),
      ]),
      seriesKey(series, "top-left"),
    ],
  });
}

const gains = [0, 0.05, ...data.gains.flatMap(({ rows }) => rows.flatMap((row) => row.slice(1)))];

show({
  gains: () =>
    plot({
      height: 270,
      marginTop: 52,
      marginBottom: 36,
      x: { domain: [0.5, 4.5], ticks: [1, 2, 3, 4], tickFormat: "d", ...label("ahead") },
      y: { domain: [Math.max(d3.min(gains), -1), d3.max(gains)], clamp: true, tickFormat: percent, grid: true, nice: true, label: null },
      marginLeft: 46,
      marks: [
        Plot.ruleY([0]),
        data.gains.flatMap(({ name, rows }, index) => {
          const x = (row) => row[0] + 0.2 * index - 0.1;
          const place = { frameAnchor: "top-left", dy: 14 * index - 36 };
          return [
            Plot.ruleX(rows, { x, y1: at(2), y2: at(3), stroke: SERIES[index], strokeWidth: 2 }),
            Plot.dot(rows, { x, y: at(1), r: 4, fill: SERIES[index], symbol: SYMBOLS[index] }),
            Plot.dot([0], { ...place, dx: 6, r: 3.5, fill: SERIES[index], symbol: SYMBOLS[index] }),
            Plot.text([inWords(name)], { ...place, dx: 15, lineAnchor: "middle" }),
          ];
        }),
      ],
    }),

  weeks(code) {
    const horizon = +document.querySelector("#horizon :checked").value;
    const rows = data.weeks[code].filter((row) => row[1] === horizon);
    const x = (row) => new Date(row[0] * 864e5);
    const short = rows.length < 16;
    return plot({
      height: 180,
      marginLeft: 64,
      marginRight: 56,
      marginBottom: 22,
      x: { type: "utc", ticks: short ? 2 : d3.utcMonths(d3.min(rows, x), d3.max(rows, x), Math.ceil(rows.length / 19)), tickFormat: short ? "%Y-%m-%d" : "%Y-%m" },
      y: logAxis(data.axis),
      marks: [
        Plot.areaY(rows, { x, y1: at(3), y2: at(5), fill: PALE }),
        thresholdMarks(data.axis),
        Plot.line(rows, { x, y: at(4), stroke: BLUE, strokeWidth: 1.3 }),
        Plot.dot(rows, { x, y: at(2), r: rows.length > 80 ? 1.1 : 1.6, stroke: INK, strokeWidth: 0.8, fill: (row) => (row[2] ? INK : "#fff") }),
      ],
    });
  },

  calibration() {
    const series = data.calibration.map(({ name, shares }) => ({ name, rows: d3.zip(data.levels, shares) }));
    return againstDiagonal(series, "quantile", "below", false);
  },

  reliability: () => againstDiagonal(data.reliability, "stated", "reached", true),

  search(family) {
    const courses = data.searches[family];
    const last = d3.max(courses.flat(), at(0));
    return plot({
      height: 170,
      marginLeft: 46,
      marginBottom: 32,
      x: { ticks: Math.min(8, last || 1), tickFormat: "d", inset: 6, ...label("trial") },
      y: { grid: true, nice: true, ticks: 4, ...label("loss") },
      marks: [
        Plot.dot(courses.flat(), { r: 2.2, fill: SOFT, fillOpacity: 0.5 }),
        courses.map((rows) => {
          let best = Infinity;
          const lowest = rows.map(([trial, loss]) => [trial, (best = Math.min(best, loss))]);
          return Plot.line(lowest, { stroke: BLUE, curve: "step-after" });
        }),
      ],
    });
  },
});
