// Downloads and starts the game. A page may have a <progress> for the download, within an element `#loading` that is then removed.

/** @param {unknown} cause */
function showError(cause) {
  document.getElementById("loading")?.remove();
  const shown = document.getElementById("error") ?? document.body.appendChild(Object.assign(document.createElement("pre"), { id: "error" }));
  shown.textContent ||= `The game has stopped: ${cause}\n\nReload the page to try again.`;
}

/**
 * The game's code, as a response that moves the progress bar while it is read.
 * @param {number} totalBytes Its size once it is decompressed, which no header tells.
 */
async function download(totalBytes) {
  const response = await fetch(new URL("game_bg.wasm", import.meta.url)), bar = document.querySelector("progress");
  if (!response.ok) throw new Error(`its code could not be downloaded (status ${response.status})`);
  let bytes = 0;
  const counter = new TransformStream({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bar) bar.value = bytes / totalBytes;
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter), { headers: { "Content-Type": "application/wasm" } });
}

/**
 * `tradelane-web build` adds the call to this.
 * @param {number} totalBytes
 * @param {string} server The game server's address, or nothing if that is the page's own.
 */
export async function start(totalBytes, server) {
  // A panic ends in this error, whichever callback it is in.
  addEventListener("error", ({ error }) => error instanceof WebAssembly.RuntimeError && showError(error));
  if (server) document.head.append(Object.assign(document.createElement("meta"), { name: "tradelane-server", content: server }));
  try {
    if (location.protocol === "file:") throw new Error("its page must come from a server, such as one started with --web");
    const [game, code] = await Promise.all([import("./game.js"), WebAssembly.compileStreaming(download(totalBytes))]);
    document.getElementById("loading")?.remove();
    await game.default({ module_or_path: code });
  } catch (error) {
    // winit, which opens a game's window, leaves its event loop running by throwing this.
    if (!String(error).includes("exceptions for control flow")) showError(error);
  }
}
