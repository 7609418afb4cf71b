// Asks the server for its state once a second, and hands that to each part of the page.
import { duration, element, setText } from "./format.js";
import { WorldMap } from "./map.js";
import { PlayerTable } from "./players.js";
import { PlayerSelection } from "./selection.js";
import { showSummary } from "./summary.js";
import { showTicks } from "./ticks.js";
import { TrafficTable } from "./traffic.js";

/** @import { Player, State } from "./types.js" */

const EVERY_MS = 1000;
/** Longer than the monitor waits for the game, so that the monitor's own reason comes first if it can give one. */
const TIMEOUT_MS = 4000;
/** Rates are averaged over this many refreshes, so that sorted rows do not jump about. */
const RATE_WINDOW = 5;

const selection = new PlayerSelection(), map = new WorldMap(choose), players = new PlayerTable(choose);
const sent = new TrafficTable("out", "Sent"), received = new TrafficTable("in", "Received");
/** @type {State[]} The last states that were shown, oldest first. */
let recent = [];
let shownAt = 0, timer = 0, latestRequest = 0;

/** @param {Player} [player] Without one, everyone is shown. */
function choose(player) {
  if (player) selection.choose(player, recent[recent.length - 1]);
  else selection.clear();
  map.fit();
  refresh();
}

/** @param {State} state */
function show(state) {
  const earlier = recent.filter(before => before.started_unix_s === state.started_unix_s).slice(-RATE_WINDOW);
  [recent, shownAt] = [[...earlier, state], Date.now()];
  const { name, connection } = selection;
  setText(element("traffic-note"), connection ? `of ${name}` : "of everyone");
  setText(element("map-note"), connection ? `with what ${name} sees` : "");
  setText(element("selection-note"), name !== null && !connection ? `${name} is not connected` : "");
  element("everyone").hidden = name === null;
  players.show(state, earlier);
  received.show(state, earlier);
  showSummary(state, sent.show(state, earlier), choose);
  showTicks(state);
  map.show(state);
}

/** @param {string} fault Why there is no fresh state, or nothing if there is. */
function showFault(fault) {
  const age = recent.length ? ` The figures below are ${duration((Date.now() - shownAt) / 1000)} old.` : "";
  setText(element("server-alert"), fault && `No news: ${fault}.${age}`);
  document.body.classList.toggle("stale", Boolean(fault));
}

/** @returns {Promise<State | string>} The state, or why there is none. */
async function fetchState() {
  const signal = AbortSignal.timeout(TIMEOUT_MS), { connection } = selection;
  try {
    const response = await fetch(connection ? `state?player=${connection.id}` : "state", { signal });
    if (response.ok) return await response.json();
    // A proxy's error page is not worth showing.
    const isReason = response.headers.get("content-type")?.startsWith("text/plain");
    return isReason ? (await response.text()).trim() : `the answer was HTTP ${response.status}`;
  } catch {
    return signal.aborted ? "the server does not answer, so it is frozen or cut off" : "the server cannot be reached";
  }
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest, state = await fetchState();
  if (request !== latestRequest) return;
  timer = setTimeout(refresh, EVERY_MS);
  if (typeof state === "string") return showFault(state);
  selection.follow(state);
  // The id that was asked for has gone, or is now someone else's.
  if (state.chosen !== (selection.connection?.id ?? null)) return void refresh();
  showFault("");
  show(state);
}

const axes = /** @type {HTMLSelectElement} */ (element("axes"));
axes.onchange = () => map.setAxes(axes.value);
element("everyone").onclick = () => choose();
element("fit").onclick = () => map.fit();
element("cost-card").onclick = () => element("payload").scrollIntoView();
element("tick-card").onclick = () => element("tick-time").scrollIntoView();
addEventListener("hashchange", () => {
  selection.readAddress();
  map.fit();
  refresh();
});
selection.readAddress();
refresh();
