// Turns a mouse, a trackpad and fingers into panning, zooming and tapping. Points are CSS pixels within the element.

/** A pointer that moves less than this is tapping, not dragging. */
const TAP_SLOP_PX = 6;
/** By `WheelEvent.deltaMode`: a pixel, a line and a page. */
const WHEEL_UNIT_PX = [1, 33, 400];
const PX_PER_DOUBLING = 300;
/** Browsers report a trackpad's pinch as a wheel with Ctrl held, in much smaller steps. */
const PINCH_PX_PER_DOUBLING = 70;
const MAX_DOUBLINGS_PER_EVENT = 0.5;

/**
 * @typedef {object} GestureHandlers
 * @property {(from: number[], to: number[], zoom: number) => void} move What was at `from` is to be at `to`.
 * @property {(point: number[]) => void} hover
 * @property {(point: number[]) => void} tap
 */

/** @type {(event: MouseEvent) => number[]} */
const pointOf = event => [event.offsetX, event.offsetY];

/** @type {(a: number[], b: number[]) => number} */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/**
 * The middle of some points, and their mean distance from it.
 * @param {number[][]} points
 */
function extent(points) {
  const middle = [0, 1].map(axis => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  return { middle, spread: points.reduce((sum, point) => sum + distance(point, middle), 0) / points.length };
}

/**
 * @param {HTMLElement} target
 * @param {GestureHandlers} handlers
 */
export function listenForGestures(target, { move, hover, tap }) {
  /** @type {Map<number, number[]>} The pointers that are down. */
  const pointers = new Map();
  let isTap = false;

  target.onpointerdown = event => {
    if (event.button !== 0) return;
    target.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    isTap = pointers.size === 1;
  };
  target.onpointermove = event => {
    const last = pointers.get(event.pointerId), point = pointOf(event);
    if (!last) return hover(point);
    if (isTap && distance(last, point) < TAP_SLOP_PX) return;
    isTap = false;
    const before = extent([...pointers.values()]);
    pointers.set(event.pointerId, point);
    const after = extent([...pointers.values()]);
    move(before.middle, after.middle, before.spread && after.spread ? after.spread / before.spread : 1);
  };
  target.onpointerup = event => {
    if (pointers.delete(event.pointerId) && isTap) tap(pointOf(event));
  };
  target.onpointercancel = event => void pointers.delete(event.pointerId);
  target.onwheel = event => {
    event.preventDefault();
    const pixels = -event.deltaY * WHEEL_UNIT_PX[event.deltaMode];
    const doublings = pixels / (event.ctrlKey ? PINCH_PX_PER_DOUBLING : PX_PER_DOUBLING);
    const limited = Math.max(-MAX_DOUBLINGS_PER_EVENT, Math.min(MAX_DOUBLINGS_PER_EVENT, doublings));
    if (limited) move(pointOf(event), pointOf(event), 2 ** limited);
  };
}
