// The chart of how long recent ticks took, with a band behind each that finished late.
import { colour, prepare } from "./canvas.js";
import { element, setText, whole } from "./format.js";

/** @param {import("./types.js").State} state */
export function showTicks({ tick_ms: times, tick_is_late: isLate, tick_rate, late_ticks, overlong_ticks }) {
  const [pen, width, height] = prepare(/** @type {HTMLCanvasElement} */ (element("ticks")));
  const allowed = 1000 / tick_rate, most = Math.max(0, ...times), top = Math.max(allowed * 1.15, most);
  const [late, overlong, usual] = ["late", "bad", "seen"].map(colour), barWidth = Math.ceil(width / times.length);
  times.forEach((time, place) => {
    const left = Math.floor(width * place / times.length);
    pen.fillStyle = late;
    if (isLate[place]) pen.fillRect(left, 0, barWidth, height);
    pen.fillStyle = time > allowed ? overlong : usual;
    pen.fillRect(left, height, barWidth, -Math.max(1, height * time / top));
  });
  pen.fillStyle = colour("dim");
  pen.fillRect(0, height * (1 - allowed / top), width, 1);
  pen.fillText(`${allowed.toFixed(1)} ms`, 4, Math.min(height - 4, height * (1 - allowed / top) + 13));
  const mean = times.reduce((sum, time) => sum + time, 0) / Math.max(1, times.length);
  setText(
    element("tick-note"),
    `${mean.toFixed(2)} ms on average and ${most.toFixed(2)} at most, over ${times.length} ticks. ` +
      `${whole(late_ticks)} late and ${whole(overlong_ticks)} too long so far.`,
  );
}
