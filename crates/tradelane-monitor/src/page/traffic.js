// The payload tables. The top-level rows add up to the total, and a type's fields add up to the type.
import { element, percent, setText, whole } from "./format.js";
import { SortableTable } from "./table.js";

/** @import { Flow, State, TypeFlow } from "./types.js" */
/** @import { Column, Row } from "./table.js" */

/**
 * @typedef {object} Cost
 * @property {string} key
 * @property {string} name
 * @property {"total" | "type" | "field" | "flags" | "untyped"} kind
 * @property {string} [path] Such as `Ship.pose`, for a field and for a type that shows none.
 * @property {number} bytes
 * @property {number} [rate] Bytes a second, once there are two states to compare.
 * @property {number} [share] Of the total rate or, while there is none, of the total bytes.
 * @property {Cost[]} parts
 */

/** @type {(type: TypeFlow) => Cost} */
function typeCost(type) {
  const name = `${type.name} (${type.role})`;
  // A wrapper's one field would only repeat its type's row.
  if (type.fields.every(field => field.name === "0")) {
    return { key: name, name, kind: "type", path: type.name, bytes: type.bytes, parts: [] };
  }
  /** @type {Cost[]} */
  const parts = type.fields.map(field => (
    { ...field, key: `${name}.${field.name}`, kind: "field", path: `${type.name}.${field.name}`, parts: [] }
  ));
  const flags = parts.reduce((rest, part) => rest - part.bytes, type.bytes);
  parts.push({ key: `${name} flags`, name: "change flags", kind: "flags", bytes: flags, parts: [] });
  return { key: name, name, kind: "type", bytes: type.bytes, parts };
}

/** @type {(flow: Flow) => Cost} */
function costTree(flow) {
  /** @type {Cost[]} */
  const untyped = flow.untyped.map(part => ({ ...part, key: part.name, kind: "untyped", parts: [] }));
  return { key: "", name: "Total", kind: "total", bytes: flow.bytes, parts: [...flow.types.map(typeCost), ...untyped] };
}

/** @type {(cost: Cost) => Cost[]} */
const flatten = cost => [cost, ...cost.parts.flatMap(flatten)];

/**
 * Rounds the parts of a cost, itself already whole, so that they still add up to it: the largest remainder method.
 * @param {Cost} cost
 * @param {"bytes" | "rate"} figure
 */
function roundParts(cost, figure) {
  const exact = cost.parts.map(part => ({ part, floor: Math.floor(part[figure] ?? 0), value: part[figure] ?? 0 }));
  const spare = exact.reduce((rest, { floor }) => rest - floor, cost[figure] ?? 0);
  exact.sort((a, b) => (b.value - b.floor) - (a.value - a.floor)).forEach(({ part, floor }, place) => {
    part[figure] = floor + Number(place < spare);
    roundParts(part, figure);
  });
}

/**
 * @param {"out" | "in"} direction
 * @param {State} state
 * @param {State | undefined} before An earlier state of the same run, with the same player chosen.
 */
function measure(direction, state, before) {
  const total = costTree(state[direction]), all = flatten(total);
  if (before) {
    const earlier = new Map(flatten(costTree(before[direction])).map(cost => [cost.key, cost.bytes]));
    for (const cost of all) cost.rate = (cost.bytes - (earlier.get(cost.key) ?? 0)) / (state.uptime_s - before.uptime_s);
  }
  for (const cost of all) cost.share = total.rate ? (cost.rate ?? 0) / total.rate : cost.bytes / (total.bytes || 1);
  roundParts(total, "bytes");
  if (total.rate !== undefined) {
    total.rate = Math.round(total.rate);
    roundParts(total, "rate");
  }
  return total;
}

/** @type {(cost: Cost) => Row<Cost>} */
function rowOf(cost) {
  const used = cost.parts.filter(part => part.bytes || part.rate).sort((a, b) => b.bytes - a.bytes);
  const bar = cost.kind === "total" ? 0 : Math.max(0, cost.share ?? 0);
  return { key: cost.key, item: cost, className: cost.kind, bar, children: used.map(rowOf) };
}

export class TrafficTable {
  /**
   * @param {"out" | "in"} direction
   * @param {string} heading
   */
  constructor(direction, heading) {
    /** @type {Column<Cost>[]} */
    const columns = [
      { heading, text: cost => cost.name },
      { heading: "Share", text: cost => percent(cost.share ?? 0), value: cost => cost.share ?? 0 },
      { heading: "B/s", text: cost => whole(cost.rate), value: cost => cost.rate ?? 0 },
      { heading: "Bytes", text: cost => whole(cost.bytes), value: cost => cost.bytes },
    ];
    this.direction = direction;
    this.table = new SortableTable(element(direction), columns, 1);
  }

  /**
   * @param {State} state
   * @param {State[]} earlier Recent states of the same run, oldest first.
   * @returns {Cost | undefined} The costliest field.
   */
  show(state, earlier) {
    const total = measure(this.direction, state, earlier.find(before => before.chosen === state.chosen));
    this.table.show([rowOf(total)]);
    const lanes = state[this.direction].lanes.map(({ name, bytes }) => `${name}\u00a0${percent(bytes / (total.bytes || 1))}`);
    setText(element(`${this.direction}-lanes`), `By lane: ${lanes.join(", ")}`);
    return flatten(total).filter(cost => cost.path && cost.share).sort((a, b) => (b.share ?? 0) - (a.share ?? 0))[0];
  }
}
