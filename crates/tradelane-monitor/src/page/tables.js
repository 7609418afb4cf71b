// The tables. Whatever comes from the server is set as text, never as markup.

const whole = number => (number === undefined ? "" : Math.round(number).toLocaleString("en"));

function rate(bytes, earlierBytes, state, before) {
  return earlierBytes === undefined ? undefined : (bytes - earlierBytes) / (state.uptime_s - before.uptime_s);
}

// Rows are kept, so that focus and a click that is under way outlast a refresh.
function fill(table, rows) {
  const body = table.tBodies[0];
  while (body.rows.length > rows.length) body.deleteRow(-1);
  return rows.map(({ className, cells }, place) => {
    const row = body.rows[place] ?? body.insertRow();
    row.className = className;
    cells.forEach((text, column) => {
      const cell = row.cells[column] ?? row.insertCell();
      if (cell.textContent !== text) cell.textContent = text;
    });
    return row;
  });
}

export function showPlayers(table, state, before, choose) {
  const earlier = new Map(before?.players.map(player => [player.id, player]));
  const rows = state.players.map(player => ({
    className: `${player.id === state.chosen ? "chosen" : ""} ${player.is_backlogged ? "backlogged" : ""}`.trim(),
    cells: [
      player.name,
      player.round_trip_ms.toFixed(1),
      (player.loss_in * 100).toFixed(1),
      (player.loss_out * 100).toFixed(1),
      ...["bytes_in", "bytes_out"].map(key => whole(rate(player[key], earlier.get(player.id)?.[key], state, before))),
      player.budget_bytes_per_s === null ? "no limit" : whole(player.budget_bytes_per_s),
      ...[player.sees, player.corrections, player.ignored].map(whole),
    ],
  }));
  fill(table, rows).forEach((row, place) => {
    row.tabIndex = 0;
    row.onclick = () => choose(state.players[place].id);
    row.onkeydown = event => void (event.key === "Enter" && row.click());
  });
}

// Each lane, and then each type with its fields, the largest first.
function lines({ lanes, types }) {
  const largestFirst = list => list.filter(one => one.bytes > 0).sort((a, b) => b.bytes - a.bytes);
  const ofType = type => {
    const name = `${type.name} (${type.role})`;
    const ofField = field => ({ key: `${name}.${field.name}`, className: "field", ...field });
    // A wrapper's one field would only repeat its type's line.
    const fields = type.fields.length === 1 && type.fields[0].name === "0" ? [] : largestFirst(type.fields);
    return [{ key: name, className: "type", name, bytes: type.bytes }, ...fields.map(ofField)];
  };
  const ofLane = ({ name, bytes }) => ({ key: name, className: "lane", name: name === "headers" ? name : `${name} lane`, bytes });
  return [...lanes.map(ofLane), ...largestFirst(types).flatMap(ofType)];
}

export function showTraffic(table, way, state, before) {
  const earlier = new Map(before && lines(before[way]).map(line => [line.key, line.bytes]));
  fill(table, lines(state[way]).map(({ key, className, name, bytes }) => ({
    className,
    cells: [name, whole(rate(bytes, before && (earlier.get(key) ?? 0), state, before)), whole(bytes)],
  })));
}
