// Which player is chosen. An id is one connection's, and a restarted server gives it to someone else, so the choice is
// a name. It is kept in the address, where it can be reloaded and shared.

/** @import { Player, State } from "./types.js" */

export class PlayerSelection {
  /** @type {string | null} */
  name = null;
  /** @type {{id: number, run: number} | undefined} The connection that has the name, and its server's start time. */
  connection;
  /** Whether another player has had the name at the same time. Such a name cannot be followed. */
  isNameShared = false;

  readAddress() {
    this.name = new URLSearchParams(location.hash.slice(1)).get("player");
    this.connection = undefined;
    this.isNameShared = false;
  }

  /**
   * @param {Player} player
   * @param {State} state The state that the player was chosen from.
   */
  choose({ id, name }, state) {
    this.name = name;
    this.connection = { id, run: state.started_unix_s };
    this.isNameShared = state.players.some(other => other.name === name && other.id !== id);
    this.writeAddress();
  }

  clear() {
    this.name = null;
    this.connection = undefined;
    this.writeAddress();
  }

  /**
   * Keeps the connection while it lasts, and then looks for the name: waits while nobody has it, and clears the
   * selection if the name does not tell who is meant.
   * @param {State} state
   */
  follow({ players, started_unix_s: run }) {
    const named = players.filter(player => player.name === this.name), { connection } = this;
    if (this.name === null) return;
    if (named.length > 1 && !this.isNameShared) {
      this.isNameShared = true;
      this.writeAddress();
    }
    if (connection?.run === run && named.some(player => player.id === connection.id)) return;
    if (this.isNameShared) this.clear();
    else this.connection = named.length ? { id: named[0].id, run } : undefined;
  }

  writeAddress() {
    const fragment = this.name === null || this.isNameShared ? "" : `#${new URLSearchParams({ player: this.name })}`;
    history.replaceState(null, "", location.pathname + location.search + fragment);
  }
}
