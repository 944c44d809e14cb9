// A uPlot chart that follows its box's width and the colour scheme, with a legend and a tip of its own.

import { html, store, useLayoutEffect, useMemo, useRef, useState } from "../core/view.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const isDark = store(DARK.matches);
DARK.addEventListener("change", () => isDark.set(DARK.matches));

/** `name` is one of the style sheet's colours, and `alpha` two hexadecimal digits. */
export function colour(name, alpha = "") {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + alpha;
}

/** A plugin that draws a labelled vertical line. */
export function marker(x, label) {
  const draw = ({ ctx, bbox, valToPos }) => {
    const [left, ratio] = [valToPos(x, "x", true), devicePixelRatio];
    if (left < bbox.left || left > bbox.left + bbox.width) return;
    const isLate = left > bbox.left + bbox.width * 0.5;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("muted");
    Object.assign(ctx, { lineWidth: ratio, font: `${12 * ratio}px system-ui, sans-serif`, textAlign: isLate ? "right" : "left", textBaseline: "top" });
    ctx.setLineDash([4 * ratio, 4 * ratio]);
    ctx.stroke(new Path2D(`M${left} ${bbox.top}v${bbox.height}`));
    ctx.fillText(label, left + (isLate ? -6 : 6) * ratio, bbox.top + 2 * ratio);
    ctx.restore();
  };
  return x == null ? [] : [{ hooks: { draw } }];
}

function Swatch({ entry }) {
  return html`<i class="swatch ${entry.shape ?? ""}" style=${{ color: `var(--${entry.colour})`, opacity: entry.opacity }} />`;
}

/**
 * `build()` gives {options, data, legend, tip}, and runs again when `inputs` change. A legend's entry is
 * {label, colour, shape, opacity}, and `tip(index)` gives a title and [entry, text] pairs.
 */
export function Chart({ label, build, inputs, height = 260 }) {
  const chart = useMemo(build, [JSON.stringify(inputs), isDark.use()]);
  const [box, [cursor, setCursor]] = [useRef(), useState(null)];
  useLayoutEffect(() => {
    const size = () => ({ width: box.current.clientWidth, height });
    const follow = ({ cursor: { idx, left }, over }) => setCursor(idx == null ? null : { chart, index: idx, left: left + over.offsetLeft });
    const options = { ...size(), legend: { show: false }, hooks: { setCursor: [follow] }, ...chart.options };
    const plot = new uPlot({ ...options, cursor: { y: false, ...options.cursor } }, chart.data, box.current);
    const observer = new ResizeObserver(() => box.current && size().width !== plot.width && plot.setSize(size()));
    observer.observe(box.current);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [chart]);
  const [title, ...readings] = cursor?.chart === chart ? chart.tip(cursor.index) : [];
  const isLate = cursor?.left > box.current?.clientWidth / 2;
  return html`<figure class="chart">
    <div ref=${box} role="img" aria-label=${label} style=${{ height: `${height}px` }} />
    ${title && html`<div class="tip ${isLate ? "late" : ""}" style=${{ left: `${cursor.left}px` }}>
      <strong>${title}</strong>
      ${readings.map(([entry, text]) => html`<div><${Swatch} entry=${entry} /><span>${entry.label}</span>${text}</div>`)}
    </div>`}
    <figcaption>${chart.legend.map((entry) => html`<span><${Swatch} entry=${entry} />${entry.label}</span>`)}</figcaption>
  </figure>`;
}
