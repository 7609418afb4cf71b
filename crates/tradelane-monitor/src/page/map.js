// The map: every player, every entity that has a place, and which of those the chosen player sees.
import { colour, prepare } from "./canvas.js";
import { element, setText } from "./format.js";
import { distance, listenForGestures } from "./gestures.js";

/** @import { Dot, Player, State } from "./types.js" */
/** @typedef {{kind: keyof RADIUS_PX, at: number[], flat: number[], player?: Player, dot?: Dot}} Mark */
/** @typedef {{centre: number[], scale: number}} View The scale is in pixels for a unit of the world. */

const MARGIN = 0.85;
const LEAST_SPAN = 20;
/** An entity is left out of a fit if it is this many times as far from the chosen player as most that it sees. */
const OUTLYING = 5;
const POINTER_REACH_PX = 14;
/** Positions come in hundredths, so a closer view would show nothing more. */
const MAX_SCALE = 200;
/** Zooming out stops when the whole world takes this share of the size that fits. */
const MIN_WORLD_SHARE = 1 / 8;
/** By the name of the mark's colour. */
const RADIUS_PX = { bad: 6, player: 4, seen: 3, unseen: 2 };

/** @type {(marks: Mark[], size: number[]) => View} */
function viewAround(marks, size) {
  const ends = [0, 1].map(axis => [Math.min, Math.max].map(pick => pick(...marks.map(mark => mark.flat[axis]))));
  const scales = ends.map(([least, most], axis) => MARGIN * size[axis] / Math.max(LEAST_SPAN, most - least));
  return { centre: ends.map(([least, most]) => (least + most) / 2), scale: Math.min(...scales) };
}

export class WorldMap {
  /** @type {Pick<State, "players" | "dots" | "chosen">} */
  state = { players: [], dots: [], chosen: null };
  /** @type {number[] | undefined} */
  axes;
  /** Until it is dragged or zoomed, the view follows what there is to see. */
  isFitting = true;
  /** @type {View} */
  view = { centre: [0, 0], scale: 1 };
  /** @type {(Mark & {px: number[]})[]} */
  drawn = [];
  canvas = /** @type {HTMLCanvasElement} */ (element("map"));

  /** @param {(player: Player) => void} choose */
  constructor(choose) {
    listenForGestures(this.canvas, {
      move: (from, to, zoom) => this.move(from, to, zoom),
      hover: point => this.describe(this.nearest(point)),
      tap: point => {
        const mark = this.nearest(point);
        this.describe(mark);
        if (mark?.player) choose(mark.player);
      },
    });
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  /** @param {State} state */
  show(state) {
    this.state = state;
    this.draw();
  }

  fit() {
    this.isFitting = true;
    this.draw();
  }

  /** @param {string} axes Such as "0,2", or "auto". */
  setAxes(axes) {
    this.axes = axes === "auto" ? undefined : axes.split(",").map(Number);
    this.fit();
  }

  /**
   * Zooms as far as the limits allow, and pans so that what was at `from` is at `to`.
   * @param {number[]} from
   * @param {number[]} to
   * @param {number} zoom
   */
  move(from, to, zoom) {
    const { size, view: { centre, scale } } = this;
    const least = this.drawn.length ? viewAround(this.drawn, size).scale * MIN_WORLD_SHARE : scale;
    const zoomed = Math.max(Math.min(least, scale), Math.min(MAX_SCALE, scale * zoom));
    const shift = size.map((length, axis) => (from[axis] - length / 2) / scale - (to[axis] - length / 2) / zoomed);
    this.view = { centre: centre.map((middle, axis) => middle + shift[axis]), scale: zoomed };
    this.isFitting = false;
    this.draw();
  }

  /**
   * Players come last, to be drawn on top. A world with no z is 2D, and in any other y is up.
   * @returns {Mark[]}
   */
  marks() {
    const players = this.state.players.toSorted((a, b) => Number(!b.lag) - Number(!a.lag));
    const all = /** @type {Omit<Mark, "flat">[]} */ ([
      ...this.state.dots.map(dot => ({ dot, at: dot.at, kind: dot.seen_as ? "seen" : "unseen" })).reverse(),
      ...players.flatMap(player => player.places.map(at => ({ player, at, kind: player.lag ? "bad" : "player" }))),
    ]);
    const [across, down] = this.axes ?? (all.some(mark => mark.at[2] !== 0) ? [0, 2] : [0, 1]);
    return all.map(mark => ({ ...mark, flat: [mark.at[across], down === 1 ? -mark.at[down] : mark.at[down]] }));
  }

  /** @param {Mark[]} marks */
  fitTo(marks) {
    const { chosen } = this.state;
    let wanted = marks.filter(mark => mark.kind === "seen" || (mark.player && [null, mark.player.id].includes(chosen)));
    if (!wanted.length) wanted = marks;
    if (!wanted.length) return;
    const eye = wanted.find(mark => mark.player?.id === chosen);
    if (eye) {
      const distances = wanted.map(mark => distance(mark.flat, eye.flat));
      const usual = distances.toSorted((a, b) => a - b)[Math.floor(wanted.length * 0.75)];
      wanted = wanted.filter((_, place) => distances[place] <= OUTLYING * Math.max(LEAST_SPAN, usual));
    }
    this.view = viewAround(wanted, this.size);
  }

  draw() {
    const [pen, ...size] = prepare(this.canvas), marks = this.marks();
    if (this.isFitting) this.fitTo(marks);
    const { centre, scale } = this.view;
    const colours = Object.fromEntries(Object.keys(RADIUS_PX).map(kind => [kind, colour(kind)]));
    this.drawn = marks.map(mark => ({ ...mark, px: mark.flat.map((at, axis) => (at - centre[axis]) * scale + size[axis] / 2) }));
    for (const { kind, px: [x, y] } of this.drawn) {
      pen.fillStyle = colours[kind];
      pen.beginPath();
      pen.arc(x, y, RADIUS_PX[kind], 0, 2 * Math.PI);
      pen.fill();
    }
    this.drawNames(pen);
    const length = 10 ** Math.floor(Math.log10(size[0] / 3 / scale));
    element("scale").style.width = `${length * scale}px`;
    setText(element("scale"), length.toLocaleString("en"));
    const beyond = this.drawn.filter(({ kind, px }) => kind !== "unseen" && px.some((at, axis) => at < 0 || at > size[axis]));
    pen.fillStyle = colour("dim");
    pen.textAlign = "right";
    if (beyond.length) pen.fillText(`${beyond.length} beyond the edge`, size[0] - 10, size[1] - 10);
  }

  /**
   * The chosen player's name goes first, then those of lagging players. One that would cover another is left out.
   * @param {CanvasRenderingContext2D} pen
   */
  drawNames(pen) {
    /** @type {(player: Player) => number} */
    const rank = player => (player.id === this.state.chosen ? 2 : Number(Boolean(player.lag)));
    const named = this.drawn.flatMap(({ player, px }) => (player ? [{ player, px }] : []));
    /** @type {{x: number, y: number, width: number}[]} */
    const taken = [], [mapWidth] = this.size;
    for (const { player, px: [at, y] } of named.sort((a, b) => rank(b.player) - rank(a.player))) {
      const width = pen.measureText(player.name).width + 16, x = at < mapWidth && at + width > mapWidth ? at - width : at;
      if (taken.some(other => Math.abs(other.y - y) < 14 && other.x < x + width && x < other.x + other.width)) continue;
      taken.push({ x, y, width });
      pen.fillStyle = colour(["text", "bad", "player"][rank(player)]);
      pen.fillText(player.name, x + 8, y + 4);
    }
  }

  /**
   * @param {number[]} point
   * @returns {Mark | undefined}
   */
  nearest(point) {
    const near = this.drawn.filter(mark => distance(mark.px, point) < POINTER_REACH_PX);
    return near.sort((a, b) => Number(!a.player) - Number(!b.player) || distance(a.px, point) - distance(b.px, point))[0];
  }

  /** @param {Mark | undefined} mark */
  describe(mark) {
    if (!mark) return;
    const what = mark.player?.name ?? [`Entity ${mark.dot?.id}`, ...mark.dot?.seen_as ?? []].join(", ");
    setText(element("pointed"), `${what} at ${mark.at.join(", ")}`);
  }
}
