// A table that sorts by the column whose heading is clicked.
import { setText } from "./format.js";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} [hint]
 * @property {(item: T) => string} text
 * @property {(item: T) => number} [value] What it sorts by, highest first. A column without one sorts by its text.
 * @property {(item: T) => boolean} [isBad]
 */

/**
 * @template T
 * @typedef {object} Row
 * @property {string} key The same from one refresh to the next.
 * @property {T} item
 * @property {string} className
 * @property {number} [bar] The share of the row's width to shade.
 * @property {Row<T>[]} [children] Rows that stay under this one, and are sorted among themselves.
 */

const collator = new Intl.Collator("en", { numeric: true });

/** @template T */
export class SortableTable {
  /** @type {Row<T>[]} */
  rows = [];
  /** @type {Map<string, HTMLTableRowElement>} Kept, so that focus and a click under way stay with their item. */
  elements = new Map();
  isReversed = false;

  /**
   * @param {HTMLElement} table
   * @param {Column<T>[]} columns
   * @param {number} sortedBy The index of the column that sorts at first.
   * @param {(item: T) => void} [activate] Called when a row is clicked.
   */
  constructor(table, columns, sortedBy, activate) {
    this.table = /** @type {HTMLTableElement} */ (table);
    this.columns = columns;
    this.sortedBy = sortedBy;
    this.activate = activate;
    const headings = this.table.createTHead().insertRow();
    this.headings = columns.map(({ heading, hint }, index) => {
      const cell = headings.appendChild(document.createElement("th"));
      const button = cell.appendChild(document.createElement("button"));
      button.textContent = heading;
      if (hint) button.title = hint;
      cell.onclick = () => this.sortBy(index);
      return cell;
    });
    this.body = this.table.createTBody();
  }

  /** @param {number} index */
  sortBy(index) {
    this.isReversed = index === this.sortedBy && !this.isReversed;
    this.sortedBy = index;
    this.show(this.rows);
  }

  /**
   * Rows that tie keep the order that they were given in.
   * @param {Row<T>[]} rows
   * @returns {Row<T>[]}
   */
  sorted(rows) {
    const { value, text } = this.columns[this.sortedBy], sign = this.isReversed ? -1 : 1;
    /** @type {(a: T, b: T) => number} */
    const compare = (a, b) => (value ? value(b) - value(a) || 0 : collator.compare(text(a), text(b)));
    return rows.toSorted((a, b) => sign * compare(a.item, b.item)).flatMap(row => [row, ...this.sorted(row.children ?? [])]);
  }

  /** @param {Row<T>[]} rows */
  show(rows) {
    this.rows = rows;
    const order = Boolean(this.columns[this.sortedBy].value) === this.isReversed ? "ascending" : "descending";
    this.headings.forEach((cell, index) => cell.setAttribute("aria-sort", index === this.sortedBy ? order : "none"));

    const focused = document.activeElement, earlier = this.elements;
    this.elements = new Map(this.sorted(rows).map(row => [row.key, this.fill(earlier.get(row.key), row)]));
    for (const [key, line] of earlier) if (!this.elements.has(key)) line.remove();
    let next = this.body.firstElementChild;
    for (const line of this.elements.values()) {
      if (line === next) next = line.nextElementSibling;
      else this.body.insertBefore(line, next);
    }
    if (focused instanceof HTMLElement && this.body.contains(focused)) focused.focus({ preventScroll: true });
  }

  /**
   * @param {HTMLTableRowElement | undefined} existing
   * @param {Row<T>} row
   */
  fill(existing, { item, className, bar }) {
    const line = existing ?? document.createElement("tr"), { activate } = this;
    line.className = className;
    if (bar !== undefined) line.style.setProperty("--bar", `${bar * 100}%`);
    this.columns.forEach(({ text, isBad }, index) => {
      const cell = line.cells[index] ?? line.insertCell();
      setText(cell, text(item));
      cell.classList.toggle("bad", isBad?.(item) ?? false);
    });
    if (activate) {
      line.tabIndex = 0;
      line.onclick = () => activate(item);
      line.onkeydown = event => void (event.key === "Enter" && activate(item));
    }
    return line;
  }
}
