// Numbers as text, and text into the page. Whatever comes from the server is set as text, never as markup.

/** @type {(number: number | undefined) => string} */
export const whole = number => (number === undefined ? "" : (Math.round(number) || 0).toLocaleString("en"));

/** @type {(share: number) => string} */
export const percent = share => `${whole(share * 100)}%`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** @type {(id: string) => HTMLElement} */
export const element = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Leaves text that has not changed alone, so that it stays selected and a screen reader does not repeat it.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
