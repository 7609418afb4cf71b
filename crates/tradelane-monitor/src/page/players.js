// The table of players, with those who lag first.
import { duration, element, percent, whole } from "./format.js";
import { SortableTable } from "./table.js";

/** @import { Player, State } from "./types.js" */
/** @import { Column } from "./table.js" */
/** @typedef {Player & {rate_in?: number, rate_out?: number}} PlayerWithRates */

/** @type {(player: Player) => number} */
export const severity = player => player.lag?.severity ?? 0;

/** @param {Player} player */
export function describeLag(player) {
  switch (player.lag?.cause) {
    case "loss": return `${percent(Math.max(player.loss_in, player.loss_out))} loss`;
    case "round_trip": return `${whole(player.round_trip_ms)} ms`;
    case "silence": return `silent ${duration(player.silence_s)}`;
    default: return "ok";
  }
}

/** @type {(heading: string, read: (player: PlayerWithRates) => number | undefined) => Column<PlayerWithRates>} */
const count = (heading, read) => ({ heading, text: player => whole(read(player)), value: player => read(player) ?? 0 });

/** @type {(heading: string, read: (player: Player) => number) => Column<PlayerWithRates>} */
const decimal = (heading, value) => ({ heading, text: player => value(player).toFixed(1), value });

/** @type {Column<PlayerWithRates>[]} */
const COLUMNS = [
  { heading: "Name", text: player => player.name },
  { heading: "Link", text: describeLag, value: severity, isBad: player => Boolean(player.lag) },
  decimal("Round trip, ms", player => player.round_trip_ms),
  decimal("Loss in, %", player => player.loss_in * 100),
  decimal("Loss out, %", player => player.loss_out * 100),
  count("In, B/s", player => player.rate_in),
  count("Out, B/s", player => player.rate_out),
  {
    heading: "Budget, B/s",
    hint: "With the transport's own headers. Red while there is more to send.",
    text: player => (player.budget_bytes_per_s === null ? "no limit" : whole(player.budget_bytes_per_s)),
    value: player => player.budget_bytes_per_s ?? Infinity,
    isBad: player => player.is_backlogged,
  },
  count("Sees", player => player.sees),
  count("Corrections", player => player.corrections),
  count("Ignored", player => player.ignored),
];

export class PlayerTable {
  /** @param {(player: Player) => void} choose */
  constructor(choose) {
    this.table = new SortableTable(element("players"), COLUMNS, 1, choose);
  }

  /**
   * @param {State} state
   * @param {State[]} earlier Recent states of the same run, oldest first.
   */
  show(state, earlier) {
    /** @type {Map<number, {before: Player, seconds: number}>} Each player's oldest figures. */
    const baselines = new Map();
    for (const { players, uptime_s } of earlier.toReversed()) {
      for (const before of players) baselines.set(before.id, { before, seconds: state.uptime_s - uptime_s });
    }
    this.table.show(state.players.map(player => {
      const baseline = baselines.get(player.id);
      const rates = baseline && {
        rate_in: (player.bytes_in - baseline.before.bytes_in) / baseline.seconds,
        rate_out: (player.bytes_out - baseline.before.bytes_out) / baseline.seconds,
      };
      const classes = [player.lag && "lagging", player.id === state.chosen && "chosen"];
      return { key: String(player.id), item: { ...player, ...rates }, className: classes.filter(Boolean).join(" ") };
    }));
  }
}
