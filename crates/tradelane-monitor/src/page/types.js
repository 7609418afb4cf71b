// The JSON of `/state`, for editors and type checkers. The browser never loads this file.

/**
 * @typedef {object} Player
 * @property {number} id One connection's.
 * @property {string} name
 * @property {number[][]} places
 * @property {number} sees
 * @property {number} round_trip_ms
 * @property {number} loss_in
 * @property {number} loss_out
 * @property {number} silence_s
 * @property {{cause: "loss" | "round_trip" | "silence", severity: number} | null} lag
 * @property {number} bytes_in
 * @property {number} bytes_out
 * @property {number | null} budget_bytes_per_s
 * @property {boolean} is_backlogged
 * @property {number} corrections
 * @property {number} ignored
 */

/** @typedef {{id: string, at: number[], seen_as: string[] | null}} Dot */
/** @typedef {{name: string, bytes: number}} Part */
/** @typedef {Part & {role: string, fields: Part[]}} TypeFlow */
/** @typedef {{bytes: number, lanes: Part[], types: TypeFlow[], untyped: Part[]}} Flow */
/** @typedef {{last_age_s: number | null, last_took_s: number, failure: {cause: string, age_s: number} | null}} Saves */

/**
 * @typedef {object} State
 * @property {number} started_unix_s
 * @property {number} uptime_s
 * @property {number} tick
 * @property {number} tick_rate
 * @property {boolean} is_paused
 * @property {number[]} tick_ms
 * @property {boolean[]} tick_is_late
 * @property {number} overlong_ticks
 * @property {number} late_ticks
 * @property {Saves} saves
 * @property {number} entities
 * @property {Player[]} players
 * @property {Dot[]} dots
 * @property {number | null} chosen
 * @property {Flow} out
 * @property {Flow} in
 */

export {};
