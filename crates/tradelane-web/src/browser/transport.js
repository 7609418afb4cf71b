// Connecting by WebTransport or a WebSocket, for `transport.rs`. `docs/protocol.md` describes the handshakes.

/** WebTransport's head start. Its handshake takes up to three round trips, so this allows for a slow link or some loss. */
const FALLBACK_AFTER_MS = 2000;
/** If the game stops polling, later datagrams are dropped. */
const MAX_UNPOLLED = 4096;
/** A datagram that has waited this long to leave is stale, and the browser drops it. */
const MAX_OUTGOING_AGE_MS = 250;
/** With this much waiting to leave, more is dropped. */
const MAX_UNSENT_DATAGRAMS = 64;
const MAX_UNSENT_BYTES = 64 * 1024;
const NONCE_BYTES = 32;

/**
 * @typedef {object} Event
 * @property {"webtransport" | "websocket" | "datagram" | "closed"} kind The first two say that the connection is made.
 * @property {Uint8Array} [bytes] The client's nonce and then the server's, or a datagram.
 * @property {string} [text] Whom the client has connected to, or why it could not.
 * @property {number} [number] The longest datagram that can be sent, or the milliseconds for which a datagram has waited.
 */

/**
 * An open session of either kind.
 * @typedef {object} Session
 * @property {Event} opened
 * @property {(datagram: Uint8Array) => void} send
 * @property {(receive: (datagram: Uint8Array) => void) => Promise<void>} run Settles when the session ends.
 */

/**
 * What a server says of itself.
 * @typedef {object} Directions
 * @property {string | null} webtransport An origin.
 * @property {string[]} certificates SHA-256 hashes in hexadecimal. There are none if an authority vouches for the certificate.
 */

/** @param {Uint8Array} bytes */
const toHex = bytes => Array.from(bytes, byte => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} hex */
const fromHex = hex => Uint8Array.from(hex.match(/../g) ?? [], pair => parseInt(pair, 16));

/**
 * Adds a new nonce to a URL, with whom the client takes the server to be. Returns the nonce.
 * @param {URL} url
 * @param {string} server
 */
function addClaim(url, server) {
  const nonce = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
  url.search = new URLSearchParams({ server, nonce: toHex(nonce) }).toString();
  return nonce;
}

/**
 * @param {URL} base
 * @param {AbortSignal} signal
 * @returns {Promise<Directions>}
 */
async function askDirections(base, signal) {
  const url = new URL("tradelane.json", base);
  url.searchParams.set("server", base.origin);
  if (location.protocol === "https:" && base.protocol === "http:" && !/^(localhost|127\.|\[::1])/.test(base.hostname)) {
    throw new Error(`a page that came by HTTPS cannot join ${base.origin}, which has no HTTPS`);
  }
  const response = await fetch(url, { signal, cache: "no-store" }).catch(() => {
    throw new Error(`${base.host} does not answer`);
  });
  if (response.status === 403) throw new Error((await response.text()).trim().slice(0, 300));
  const directions = await response.json().catch(() => null);
  if (!Array.isArray(directions?.certificates)) throw new Error(`no game answers at ${base} (status ${response.status})`);
  return directions;
}

/**
 * @param {Directions} directions
 * @param {number} minDatagramBytes
 * @param {AbortSignal} signal Closes the session.
 * @returns {Promise<Session>}
 */
async function openWebTransport({ webtransport, certificates }, minDatagramBytes, signal) {
  const url = new URL("/tradelane", webtransport ?? undefined), hashes = certificates.map(fromHex);
  const server = [url.origin, ...hashes.map(toHex)].join(" "), nonce = addClaim(url, server);
  const serverCertificateHashes = hashes.map(value => ({ algorithm: "sha-256", value }));
  const session = new WebTransport(url, { congestionControl: "low-latency", ...(hashes.length > 0 && { serverCertificateHashes }) });
  const closed = session.closed.catch(() => {});
  signal.addEventListener("abort", () => session.close());
  await session.ready;

  const { datagrams } = session;
  // The first two are one setting, by its older and its newer name. By default a browser keeps a single unread datagram.
  datagrams.incomingHighWaterMark = datagrams.incomingMaxBufferedDatagrams = MAX_UNPOLLED;
  datagrams.outgoingHighWaterMark = datagrams.outgoingMaxBufferedDatagrams = MAX_UNSENT_DATAGRAMS;
  datagrams.outgoingMaxAge = MAX_OUTGOING_AGE_MS;
  const greeting = await session.incomingUnidirectionalStreams.getReader().read();
  const serverNonce = new Uint8Array(await new Response(greeting.value).arrayBuffer());
  if (datagrams.maxDatagramSize < minDatagramBytes) throw new Error("its datagrams are too short");

  const writer = (datagrams.writable ?? datagrams.createWritable()).getWriter();
  let unsent = 0;
  return {
    opened: { kind: "webtransport", bytes: Uint8Array.of(...nonce, ...serverNonce), text: server, number: datagrams.maxDatagramSize },
    send(datagram) {
      if (unsent >= MAX_UNSENT_DATAGRAMS) return;
      unsent += 1;
      writer.write(datagram).catch(() => {}).finally(() => { unsent -= 1; });
    },
    run: receive => Promise.race([closed, datagrams.readable.pipeTo(new WritableStream({ write: receive }))]),
  };
}

/**
 * @param {URL} base
 * @param {AbortSignal} signal Closes the socket.
 * @returns {Promise<Session>}
 */
async function openWebSocket(base, signal) {
  signal.throwIfAborted();
  const url = new URL("tradelane", base.href.replace(/^http/, "ws")), nonce = addClaim(url, base.origin);
  const socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
  signal.addEventListener("abort", () => socket.close());
  const closed = new Promise(resolve => { socket.onclose = resolve; });
  const greeting = await Promise.race([closed, new Promise(resolve => { socket.onmessage = resolve; })]);
  if (!greeting.data) throw new Error(`${base.host} takes neither WebTransport nor a WebSocket. A proxy must pass WebSockets on`);
  return {
    opened: { kind: "websocket", bytes: Uint8Array.of(...nonce, ...new Uint8Array(greeting.data)), text: base.origin, number: MAX_UNSENT_BYTES },
    send(datagram) {
      if (socket.readyState === WebSocket.OPEN && socket.bufferedAmount < MAX_UNSENT_BYTES) socket.send(datagram);
    },
    run(receive) {
      socket.onmessage = ({ data }) => receive(new Uint8Array(data));
      return closed;
    },
  };
}

/**
 * The first session to open. The other is closed.
 * @param {string} server
 * @param {number} minDatagramBytes
 * @param {AbortSignal} signal Closes both.
 * @returns {Promise<Session>}
 */
async function open(server, minDatagramBytes, signal) {
  if (server === "") throw new Error("that server takes no browsers");
  const address = server.includes("://") ? server : `${location.protocol}//${server}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address)) throw new Error(`${server} is not a web address, such as https://game.example`);
  const base = new URL(address);
  base.pathname = base.pathname.replace(/\/?$/, "/");
  const directions = await askDirections(base, signal);

  const attempts = [new AbortController(), new AbortController()];
  signal.throwIfAborted();
  signal.addEventListener("abort", () => attempts.forEach(attempt => attempt.abort()));
  const first = openWebTransport(directions, minDatagramBytes, attempts[0].signal);
  const isLate = new Promise(resolve => {
    setTimeout(resolve, FALLBACK_AFTER_MS);
    first.catch(resolve);
  });
  const second = isLate.then(() => openWebSocket(base, attempts[1].signal));
  const session = await Promise.any([first, second]).catch(({ errors }) => { throw errors[1]; });
  attempts[session.opened.kind === "webtransport" ? 1 : 0].abort();
  return session;
}

/** @type {Map<number, { events: (Event & { at?: number })[], stop: AbortController, session?: Session }>} */
const connections = new Map();
let lastNumber = 0;

// A browser may keep a page that was left, frozen and with its WebSocket open. If the player comes back, the game connects again.
addEventListener("pagehide", () => connections.forEach(({ stop }) => stop.abort()));

/**
 * Starts a connection, and returns its number.
 * @param {string} server
 * @param {number} minDatagramBytes
 */
export function connect(server, minDatagramBytes) {
  const connection = { events: [], stop: new AbortController() }, { events, stop } = connection;
  connections.set(++lastNumber, connection);
  open(server, minDatagramBytes, stop.signal).then(
    async session => {
      connection.session = session;
      events.push(session.opened);
      await session.run(bytes => {
        if (events.length < MAX_UNPOLLED) events.push({ kind: "datagram", bytes, at: performance.now() });
      }).catch(() => {});
      events.push({ kind: "closed" });
    },
    error => events.push({ kind: "closed", text: error.message }),
  );
  return lastNumber;
}

/**
 * @param {number} connection
 * @returns {Event | undefined}
 */
export function poll(connection) {
  const event = connections.get(connection)?.events.shift();
  return event?.at === undefined ? event : { ...event, number: performance.now() - event.at };
}

/**
 * @param {number} connection
 * @param {Uint8Array} datagram A view of the game's memory, which is valid only during the call.
 */
export function send(connection, datagram) {
  connections.get(connection)?.session?.send(datagram.slice());
}

/** @param {number} connection */
export function close(connection) {
  connections.get(connection)?.stop.abort();
  connections.delete(connection);
}
