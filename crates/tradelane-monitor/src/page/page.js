// Asks the server for its state once a second, and hands that to the map and the tables.
import { WorldMap, colour, prepare } from "./map.js";
import { showPlayers, showTraffic } from "./tables.js";

const EVERY_MS = 1000;
const element = id => document.getElementById(id);
const map = new WorldMap(element("map"), element("pointed"), choose);
let last, timer, asked = 0;

// The choice is in the address, so that it can be reloaded and shared.
function choose(id) {
  location.hash = id ?? "";
}

function showTicks({ tick_ms: times, tick_rate: rate, overlong_ticks: overlong }) {
  const [pen, width, height] = prepare(element("ticks"));
  const allowed = 1000 / rate, most = Math.max(0, ...times), top = Math.max(allowed * 1.15, most);
  times.forEach((time, place) => {
    pen.fillStyle = colour(time > allowed ? "bad" : "seen");
    pen.fillRect(width * place / times.length, height, Math.ceil(width / times.length), -Math.max(1, height * time / top));
  });
  pen.fillStyle = colour("dim");
  pen.fillRect(0, height * (1 - allowed / top), width, 1);
  pen.fillText(`${allowed.toFixed(1)} ms`, 4, height * (1 - allowed / top) + 13);
  const mean = times.reduce((sum, time) => sum + time, 0) / Math.max(1, times.length);
  element("tick-note").textContent =
    `${mean.toFixed(2)} ms on average and ${most.toFixed(2)} at most, over ${times.length} ticks. ${overlong} too long so far`;
}

function show(state) {
  // After a restart, the totals begin again.
  const before = last?.uptime_s < state.uptime_s ? last : undefined;
  const chosen = state.players.find(player => player.id === state.chosen);
  element("status").textContent = `Tick ${state.tick}, ${state.players.length} playing, ${state.entities} entities`;
  element("traffic-note").textContent = chosen ? `of ${chosen.name}` : "of everyone since the start";
  element("map-note").textContent = chosen ? `with what ${chosen.name} sees` : "";
  element("everyone").hidden = !chosen;
  showPlayers(element("players"), state, before, choose);
  for (const way of ["out", "in"]) {
    showTraffic(element(way), way, state, before?.chosen === state.chosen ? before : undefined);
  }
  showTicks(state);
  map.show(state);
  last = state;
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++asked, id = location.hash.slice(1);
  let state, trouble;
  try {
    const response = await fetch(/^\d{1,15}$/.test(id) ? `state?player=${id}` : "state");
    if (response.ok) state = await response.json();
    else trouble = await response.text();
  } catch {
    trouble = "the server cannot be reached";
  }
  if (turn !== asked) return;
  timer = setTimeout(refresh, EVERY_MS);
  document.body.classList.toggle("stale", !state);
  element("status").classList.toggle("bad", !state);
  if (state) show(state);
  else element("status").textContent = `No news: ${trouble}`;
}

element("everyone").onclick = () => choose();
element("fit").onclick = () => map.fit();
element("axes").onchange = event => map.setAxes(event.target.value);
onhashchange = () => {
  map.fit();
  refresh();
};
refresh();
