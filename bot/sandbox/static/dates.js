// Slack's date tokens, in the browser's time zone.

import { h } from "./dom.js";

const DAY = 86_400;
const UNITS = [["year", 365 * DAY], ["month", 30 * DAY], ["day", DAY], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");

const day = (options) => (date) => date.toLocaleDateString("en-US", { year: "numeric", day: "numeric", ...options });
const clock = (options) => (date) => date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit", ...options });
const midnight = (date) => new Date(date).setHours(0, 0, 0, 0) / 1000;

const pretty = (token) => (date) => {
  const daysAway = Math.round((midnight(date) - midnight(new Date())) / DAY);
  return { "-1": "yesterday", 0: "today", 1: "tomorrow" }[daysAway] ?? TOKENS[token](date);
};

function ago(date) {
  const seconds = (date - Date.now()) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (unit) return relative.format(Math.round(seconds / unit[1]), unit[0]);
  return seconds > 1 ? "in under a minute" : "just now";
}

const TOKENS = {
  date_num: (date) => date.toLocaleDateString("sv"),
  date: day({ month: "long" }),
  date_short: day({ month: "short" }),
  date_long: day({ month: "long", weekday: "long" }),
  date_pretty: pretty("date"),
  date_short_pretty: pretty("date_short"),
  date_long_pretty: pretty("date_long"),
  time: clock({}),
  time_secs: clock({ second: "2-digit" }),
  ago,
};

function fill(node) {
  const date = new Date(node.dateTime);
  const text = node.dataset.format.replace(/\{(\w+)\}/g, (whole, token) =>
    Object.hasOwn(TOKENS, token) ? TOKENS[token](date) : whole,
  );
  if (node.textContent !== text) node.textContent = text;
  return node;
}

export function time(seconds, format, fallback = "") {
  const date = new Date(seconds * 1000);
  if (Number.isNaN(date.getTime())) return h("span", {}, fallback);
  return fill(h("time", { datetime: date.toISOString(), title: date.toLocaleString(), "data-format": format }));
}

setInterval(() => document.querySelectorAll("time[data-format]").forEach(fill), 5000);
