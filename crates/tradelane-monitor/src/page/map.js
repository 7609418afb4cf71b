// The map: every player, every entity that has a place, and which of those the chosen player sees.

const MARGIN = 0.85;
const LEAST_SPAN = 20;
// An entity is left out of a fit if it is this many times as far from the chosen player as most that it sees.
const OUTLYING = 5;
const POINTER_REACH_PX = 12;

export const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Clears a canvas, and gives its pen and its size in CSS pixels.
export function prepare(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return [pen, width, height];
}

export class WorldMap {
  state = { players: [], dots: [], chosen: null };
  axes;
  // Until it is dragged or zoomed, the view follows what there is to see.
  isFitting = true;
  view = { centre: [0, 0], scale: 1 };

  constructor(canvas, caption, choose) {
    Object.assign(this, { canvas, caption });
    let dragged = 0;
    canvas.onpointerdown = () => void (dragged = 0);
    canvas.onpointermove = event => {
      if (!event.buttons) return this.describe(this.nearest(event));
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.move([-event.movementX, -event.movementY], 1);
    };
    canvas.onclick = event => void (dragged < 4 && choose(this.nearest(event)?.player?.id));
    canvas.onwheel = event => {
      event.preventDefault();
      const zoom = event.deltaY < 0 ? 1.25 : 0.8;
      const fromMiddle = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
      this.move(fromMiddle.map(pixels => pixels * (1 - 1 / zoom)), zoom);
    };
  }

  show(state) {
    this.state = state;
    this.draw();
  }

  fit() {
    this.isFitting = true;
    this.draw();
  }

  setAxes(axes) {
    this.axes = axes === "auto" ? undefined : axes.split(",").map(Number);
    this.fit();
  }

  move(pixels, zoom) {
    const { centre, scale } = this.view;
    this.view = { centre: centre.map((axis, place) => axis + pixels[place] / scale), scale: scale * zoom };
    this.isFitting = false;
    this.draw();
  }

  // Players come last, to be drawn on top. A world with no z is 2D, and in any other y is up.
  marks() {
    const { players, dots } = this.state;
    const all = [
      ...dots.map(dot => ({ dot, at: dot.at, kind: dot.seen_as ? "seen" : "unseen" })).reverse(),
      ...players.flatMap(player => player.places.map(at => ({ player, at, kind: "player" }))),
    ];
    const [across, down] = this.axes ?? (all.some(mark => mark.at[2] !== 0) ? [0, 2] : [0, 1]);
    return all.map(mark => ({ ...mark, flat: [mark.at[across], down === 1 ? -mark.at[down] : mark.at[down]] }));
  }

  fitTo(marks, size) {
    const isWanted = mark => mark.kind === "seen" || (mark.player && [null, mark.player.id].includes(this.state.chosen));
    let wanted = marks.some(isWanted) ? marks.filter(isWanted) : marks;
    if (!wanted.length) return;
    const eye = wanted.find(mark => mark.player?.id === this.state.chosen);
    if (eye) {
      const distance = mark => Math.hypot(mark.flat[0] - eye.flat[0], mark.flat[1] - eye.flat[1]);
      const usual = wanted.map(distance).sort((a, b) => a - b)[Math.floor(wanted.length * 0.75)];
      wanted = wanted.filter(mark => distance(mark) <= OUTLYING * Math.max(LEAST_SPAN, usual));
    }
    const ends = [0, 1].map(axis => [Math.min, Math.max].map(pick => pick(...wanted.map(mark => mark.flat[axis]))));
    const scales = ends.map(([least, most], axis) => MARGIN * size[axis] / Math.max(LEAST_SPAN, most - least));
    this.view = { centre: ends.map(([least, most]) => (least + most) / 2), scale: Math.min(...scales) };
  }

  draw() {
    const [pen, ...size] = prepare(this.canvas), marks = this.marks();
    if (this.isFitting) this.fitTo(marks, size);
    const { centre, scale } = this.view, colours = Object.fromEntries(["player", "seen", "unseen"].map(kind => [kind, colour(kind)]));
    this.drawn = marks.map(mark => ({ ...mark, px: mark.flat.map((axis, place) => (axis - centre[place]) * scale + size[place] / 2) }));
    for (const { kind, px: [x, y] } of this.drawn) {
      pen.fillStyle = colours[kind];
      pen.beginPath();
      pen.arc(x, y, { player: 4, seen: 3, unseen: 2 }[kind], 0, 2 * Math.PI);
      pen.fill();
    }
    this.drawNames(pen);
    const length = 10 ** Math.floor(Math.log10(size[0] / 3 / scale));
    pen.fillStyle = colour("dim");
    pen.fillRect(10, size[1] - 10, length * scale, 2);
    pen.fillText(length.toLocaleString("en"), 10, size[1] - 15);
    const beyond = this.drawn.filter(({ kind, px }) => kind !== "unseen" && px.some((axis, place) => axis < 0 || axis > size[place]));
    pen.textAlign = "right";
    if (beyond.length) pen.fillText(`${beyond.length} beyond the edge`, size[0] - 10, size[1] - 10);
  }

  // The chosen player's goes first, and one that would cover another is left out.
  drawNames(pen) {
    const isChosen = mark => mark.player.id === this.state.chosen, taken = [];
    for (const mark of this.drawn.filter(mark => mark.player).sort((a, b) => isChosen(b) - isChosen(a))) {
      const [x, y] = mark.px, width = pen.measureText(mark.player.name).width + 8;
      if (taken.some(other => Math.abs(other.y - y) < 14 && other.x < x + width && x < other.x + other.width)) continue;
      taken.push({ x, y, width });
      pen.fillStyle = colour(isChosen(mark) ? "player" : "text");
      pen.fillText(mark.player.name, x + 7, y + 4);
    }
  }

  nearest(event) {
    const distance = mark => Math.hypot(mark.px[0] - event.offsetX, mark.px[1] - event.offsetY);
    const near = (this.drawn ?? []).filter(mark => distance(mark) < POINTER_REACH_PX);
    return near.sort((a, b) => !a.player - !b.player || distance(a) - distance(b))[0];
  }

  describe(mark) {
    if (!mark) return;
    const what = mark.player?.name ?? [`Entity ${mark.dot.id}`, ...mark.dot.seen_as ?? []].join(", ");
    this.caption.textContent = `${what} at ${mark.at.join(", ")}`;
  }
}
