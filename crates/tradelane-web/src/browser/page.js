// The page's side of `page.rs`.

/** A hidden tab gets frames this often. The engine needs four a second to run every tick. */
const HIDDEN_FRAME_MS = 100;
/** A frame in a page that has been scrolled out of sight is not hidden, but never comes either. */
const OVERDUE_FRAME_MS = 2000;
/** A browser slows a hidden page's timers to one a second or less, but not a worker's. This worker answers each message after a delay. */
const TIMER_WORKER = "onmessage = ({ data }) => setTimeout(() => postMessage(0), data);";

export function server() {
  return document.querySelector("meta[name=tradelane-server]")?.getAttribute("content") || new URL(".", location.href).href;
}

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name);
}

/**
 * @param {number} intervalMs
 * @param {() => boolean} run Returns whether to go on.
 */
export function every(intervalMs, run) {
  const script = URL.createObjectURL(new Blob([TIMER_WORKER], { type: "text/javascript" })), worker = new Worker(script);
  let due = performance.now();
  worker.onerror = () => showError("the page's content security policy must allow workers from blob: addresses");
  worker.onmessage = () => {
    if (!run()) {
      URL.revokeObjectURL(script);
      return worker.terminate();
    }
    due = Math.max(due + intervalMs, performance.now());
    worker.postMessage(due - performance.now());
  };
  worker.postMessage(0);
}

// Game engines run each frame from `requestAnimationFrame`, which stops in a hidden tab. It is wrapped here, before the game starts,
// so that a timer can run the frames that are waiting.

/** @type {Map<number, { callback: FrameRequestCallback, since: number }>} */
const waitingFrames = new Map();
const [request, cancel] = [requestAnimationFrame.bind(window), cancelAnimationFrame.bind(window)];
let connections = 0, hasFrameTimer = false;

window.requestAnimationFrame = callback => {
  const frame = request(time => {
    waitingFrames.delete(frame);
    callback(time);
  });
  waitingFrames.set(frame, { callback, since: performance.now() });
  return frame;
};

window.cancelAnimationFrame = frame => {
  waitingFrames.delete(frame);
  cancel(frame);
};

function runWaitingFrames() {
  for (const [frame, { callback, since }] of [...waitingFrames]) {
    if (waitingFrames.has(frame) && (document.hidden || performance.now() - since > OVERDUE_FRAME_MS)) {
      cancelAnimationFrame(frame);
      callback(performance.now());
    }
  }
  hasFrameTimer = connections > 0;
  return hasFrameTimer;
}

/** @param {number} change */
export function countConnections(change) {
  connections += change;
  if (connections > 0 && !hasFrameTimer) {
    hasFrameTimer = true;
    every(HIDDEN_FRAME_MS, runWaitingFrames);
  }
}

/** @param {string} key */
export function load(key) {
  return localStorage.getItem(key);
}

/**
 * @param {string} key
 * @param {string} text
 */
export function store(key, text) {
  localStorage.setItem(key, text);
}

/**
 * The element with an id, which is added if the page has none.
 * @param {string} id
 */
function element(id) {
  return document.getElementById(id) ?? document.body.appendChild(Object.assign(document.createElement("pre"), { id }));
}

/** @param {string} text */
export function show(text) {
  element("text").textContent = text;
}

/** @param {string} text */
export function showError(text) {
  console.error(text);
  document.exitPointerLock?.();
  element("error").textContent ||= `The game has stopped: ${text}\n\nReload the page to try again.`;
}
