// The top of the page: what an operator should look at first.
import { duration, element, percent, setText, whole } from "./format.js";
import { describeLag, severity } from "./players.js";

/** @import { Player, Saves, State } from "./types.js" */
/** @import { Cost } from "./traffic.js" */

/**
 * @param {string} id
 * @param {string} headline
 * @param {string} detail
 * @param {boolean} [isBad]
 */
function showCard(id, headline, detail, isBad = false) {
  const card = element(id);
  setText(card.children[1], headline);
  setText(card.children[2], detail);
  card.classList.toggle("bad", isBad);
}

/** @param {Saves} saves */
function showSaves({ last_age_s, last_took_s, failure }) {
  const age = last_age_s === null ? undefined : `${duration(last_age_s)} ago`;
  if (failure) showCard("save-card", "Failing", age ? `last succeeded ${age}` : "none has succeeded", true);
  else showCard("save-card", age ?? "None yet", age ? `took ${whole(last_took_s * 1000)} ms` : "");
  setText(element("save-alert"), failure ? `Saves have been failing for ${duration(failure.age_s)}: ${failure.cause}` : "");
}

/**
 * @param {State} state
 * @param {Cost | undefined} costliest
 * @param {(player: Player) => void} choose
 */
export function showSummary(state, costliest, choose) {
  const { players, tick_is_late: isLate } = state;
  const counts = `${players.length} playing, ${whole(state.entities)} entities`;
  setText(element("status"), `Tick ${state.tick}${state.is_paused ? " (paused)" : ""}, ${counts}`);

  const lagging = players.filter(player => player.lag).sort((a, b) => severity(b) - severity(a)), [worst] = lagging;
  const others = lagging.length > 1 ? `, and ${lagging.length - 1} more` : "";
  if (worst) showCard("lag-card", worst.name, describeLag(worst) + others, true);
  else showCard("lag-card", "Nobody", `of ${players.length} playing`);
  element("lag-card").onclick = () => worst && choose(worst);

  const whose = state.chosen === null ? "all sent" : "this player's bytes";
  showCard("cost-card", costliest?.path ?? "None", costliest ? `${percent(costliest.share ?? 0)} of ${whose}` : "");
  const late = isLate.filter(Boolean).length;
  showCard("tick-card", `${late} of the last ${isLate.length}`, `${whole(state.late_ticks)} since the start`, late > 0);
  showSaves(state.saves);
}
