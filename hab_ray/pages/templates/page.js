const data = JSON.parse(document.getElementById("data").textContent);
const [INK, SOFT, BLUE, PALE, RUST] = ["#17232e", "#55636f", "#14588f", "#c4daec", "#b3541e"];
const language = () => (document.getElementById("ko").checked ? "ko" : "en");
const inWords = (text) => text[language()];

// Charts have one size and are scaled by the page, so that paper shows what the screen does.
const plot = (options) =>
  Plot.plot({ width: 430, height: 210, style: { fontSize: "11px", fontFamily: "inherit" }, ...options });

function logAxis(axis) {
  const labels = new Map(axis.ticks);
  return {
    domain: [0, axis.top],
    insetBottom: 6,
    ticks: [...labels.keys()],
    tickFormat: (y) => labels.get(y),
    tickSize: 0,
    grid: true,
    label: inWords(axis.unit),
    labelArrow: "none",
  };
}

const thresholdMarks = (axis) => [
  Plot.ruleY(axis.thresholds, { y: "y", stroke: RUST, strokeDasharray: "4 3" }),
  Plot.text(axis.thresholds, { y: "y", text: (t) => inWords(t.name), frameAnchor: "right", textAnchor: "start", dx: 4, fill: RUST }),
];

// `charts` maps each element's data-chart to a function of its data-key.
function show(charts) {
  const draw = () => {
    document.documentElement.lang = language();
    document.title = document.querySelector("title").dataset[language()];
    for (const place of document.querySelectorAll("[data-chart]")) {
      place.replaceChildren(charts[place.dataset.chart](place.dataset.key));
    }
  };
  if ("followBrowser" in document.documentElement.dataset && navigator.language.startsWith("ko")) {
    document.getElementById("ko").checked = true;
  }
  document.addEventListener("change", draw);
  draw();
}
