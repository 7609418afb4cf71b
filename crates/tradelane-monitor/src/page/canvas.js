// What the map and the tick chart share.

/** @type {(name: string) => string} One of the style sheet's colours. */
export const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * Clears a canvas, and gives its pen and its size in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @returns {[CanvasRenderingContext2D, number, number]}
 */
export function prepare(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return [pen, width, height];
}
