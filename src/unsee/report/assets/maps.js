// Draws the maps. Users' text never reaches Plotly or innerHTML: it is only set as textContent.
(() => {
  "use strict";

  // SVG is sharper and works everywhere, but is slow with many points.
  const SVG_POINTS = 2000;
  const data = JSON.parse(document.getElementById("rows").textContent);
  const plots = [...document.querySelectorAll(".map")];
  const [chooser, legend, tooltip] = ["color", "legend", "tooltip"].map((id) =>
    document.getElementById(id),
  );
  const isLarge = data.ids.length > SVG_POINTS;
  const usesWebGL = isLarge && Boolean(document.createElement("canvas").getContext("webgl"));
  const config = {
    responsive: true,
    displaylogo: false,
    showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d"]],
  };

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  function swatch(className, background) {
    return element("i", { className, style: `background: ${background}` });
  }

  function extent(values) {
    const known = values.filter((value) => value !== null);
    return [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b), known[0] ?? 0));
  }

  function rampColor(share) {
    const place = share * (data.ramp.length - 1);
    const low = Math.min(Math.floor(place), data.ramp.length - 2);
    const channel = (stop, at) => parseInt(data.ramp[stop].slice(at, at + 2), 16);
    const mix = (at) => channel(low, at) + (place - low) * (channel(low + 1, at) - channel(low, at));
    return `rgb(${[1, 3, 5].map((at) => Math.round(mix(at)))})`;
  }

  // `only` is the class to show alone, or null for all.
  function rowColors(label, only) {
    const [low, high] = extent(label.values);
    return label.values.map((value) => {
      if (value === null || (only !== null && value !== only)) return data.unknown;
      return label.classes ? label.colors[value] : rampColor((value - low) / (high - low || 1));
    });
  }

  function legendItems(label, only) {
    if (!label.classes) {
      const [low, high] = extent(label.values).map(String);
      const ramp = swatch("ramp", `linear-gradient(to right, ${data.ramp})`);
      return [element("span", {}, low, ramp, high)];
    }
    return label.classes.map((name, code) => {
      const onclick = () => {
        draw(code === only ? null : code);
        legend.children[code].focus();
      };
      const properties = { onclick, ariaPressed: String(code === only) };
      return element("button", properties, swatch("swatch", label.colors[code]), name);
    });
  }

  function figure(map, colors) {
    const count = usesWebGL ? map.x.length : SVG_POINTS;
    const points = {
      type: usesWebGL ? "scattergl" : "scatter",
      mode: "markers",
      x: map.x.slice(0, count),
      y: map.y.slice(0, count),
      marker: { color: colors.slice(0, count), size: map.size, opacity: 0.85 },
      hoverinfo: "none",
    };
    const line = { color: "#1b2430", width: 1, dash: "dash" };
    const layout = {
      margin: { l: 4, r: 4, t: 4, b: 4 },
      xaxis: { visible: false },
      yaxis: { visible: false, scaleanchor: "x" },
      shapes: map.boxes.map(([[x0, x1], [y0, y1]]) => ({ type: "rect", x0, x1, y0, y1, line })),
      // A finger that drags over a map must scroll the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      hovermode: "closest",
      uirevision: "keep the zoom",
    };
    return { data: [points], layout, config };
  }

  function draw(only) {
    const label = data.labels[chooser.selectedIndex];
    const colors = rowColors(label, only);
    legend.replaceChildren(...legendItems(label, only));
    if (label.values.includes(null)) {
      legend.append(element("span", {}, swatch("swatch", data.unknown), "missing"));
    }
    return Promise.all(plots.map((plot, at) => Plotly.react(plot, figure(data.maps[at], colors))));
  }

  function showRow({ points: [{ pointIndex: row }], event }) {
    const lines = data.labels.map(({ name, classes, values }) => {
      const value = values[row] === null ? "missing" : (classes?.[values[row]] ?? values[row]);
      return element("div", {}, `${name}: ${value}`);
    });
    tooltip.replaceChildren(element("strong", {}, `${data.idName} ${data.ids[row]}`), ...lines);
    tooltip.hidden = false;
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4);
    const top = Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4);
    Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
  }

  document.getElementById("thinned").hidden = usesWebGL || !isLarge;
  const hideRow = () => (tooltip.hidden = true);
  chooser.addEventListener("change", () => draw(null));
  addEventListener("scroll", hideRow);
  draw(null).then(() => {
    for (const plot of plots) {
      plot.on("plotly_hover", showRow);
      plot.on("plotly_unhover", hideRow);
      plot.dataset.drawn = "";
    }
  });
})();
