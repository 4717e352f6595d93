// Line drawings on a grid of 16.

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

const shapes = {
  check: `${ring}M5.3 8.2l1.9 1.9 3.5-4`,
  cross: `${ring}M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4`,
  clock: `${ring}M8 4.7V8l2.2 1.5`,
  stop: `${ring}M3.7 12.3l8.6-8.6`,
  info: `${ring}M8 7.5v3.5M8 5v.1`,
  ring,
  spinner: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3.2M8 11.6v.1",
  eye: "M1.5 8C3 5 5.3 3.5 8 3.5S13 5 14.5 8C13 11 10.7 12.5 8 12.5S3 11 1.5 8M8 6.2a1.8 1.8 0 1 0 0 3.6a1.8 1.8 0 0 0 0-3.6",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.3 10.3L14 14",
  sun: "M8 5.3a2.7 2.7 0 1 0 0 5.4a2.7 2.7 0 0 0 0-5.4M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1.1 1.1M11.9 11.9L13 13M3 13l1.1-1.1M11.9 4.1L13 3",
  moon: "M13.5 9.7A6 6 0 1 1 6.3 2.5a5.2 5.2 0 0 0 7.2 7.2",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  chevron: "M6 4l4 4-4 4",
  layers: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  cube: "M8 1.8l5.5 3v6.4l-5.5 3-5.5-3V4.8zM2.5 4.8l5.5 3 5.5-3M8 7.8v6.4",
  folder: "M2 3.5h4.2l1.5 1.8H14v7.7H2z",
  plug: "M6 1.8V5M10 1.8V5M4 5h8v2.5a4 4 0 0 1-8 0zM8 11.5v3",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  play: "M4.5 2.8l8.5 5.2-8.5 5.2z",
  drift: "M2 5.5c2-2.5 4-2.5 6 0s4 2.5 6 0M2 10.5c2-2.5 4-2.5 6 0s4 2.5 6 0",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  frame: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

/** @typedef {keyof typeof shapes} Icon */

/**
 * An icon only decorates: the text beside it says the same.
 * @param {Icon} name
 */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", shapes[name]);
  return svg;
}
