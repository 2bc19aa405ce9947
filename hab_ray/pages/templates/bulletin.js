show({
  fan(code) {
    const { samples, usual, fan } = data.stations[code];
    const days = new Map(data.days);
    const [x, y] = [(row) => row[0], (row) => row[1]];
    // The fan opens from the newest sample only if that is from the origin week.
    const start = samples.slice(-1).filter((sample) => x(sample) >= 0);
    const rows = [...start.map(([at, value]) => [at, ...Array(5).fill(value)]), ...fan];
    return plot({
      marginLeft: 64,
      marginRight: 56,
      marginBottom: 22,
      x: { domain: d3.extent(days.keys()), inset: 4, ticks: [...days.keys()], tickFormat: (at) => inWords(days.get(at)), label: null },
      y: logAxis(data.axis),
      marks: [
        Plot.areaY(usual, { x, y1: y, y2: (row) => row[2], fill: "#e4e2da", fillOpacity: 0.8, curve: "monotone-x" }),
        Plot.areaY(rows, { x, y1: y, y2: (row) => row[5], fill: BLUE, fillOpacity: 0.2 }),
        Plot.areaY(rows, { x, y1: (row) => row[2], y2: (row) => row[4], fill: BLUE, fillOpacity: 0.25 }),
        Plot.ruleX([0], { stroke: SOFT, strokeOpacity: 0.4 }),
        thresholdMarks(data.axis),
        Plot.line(samples, { x, y, stroke: INK, strokeWidth: 1 }),
        Plot.line(rows, { x, y: (row) => row[3], stroke: BLUE, strokeWidth: 2 }),
        Plot.dot(fan, { x, y: (row) => row[3], fill: BLUE, symbol: "diamond2", r: 3.2 }),
        Plot.dot(samples, { x, y, r: 2.6, stroke: INK, strokeWidth: 1.2, fill: (row) => (y(row) ? INK : "#fff") }),
      ],
    });
  },
});
