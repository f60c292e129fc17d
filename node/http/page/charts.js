// The history of each member's figures since the page was opened, and its charts.

import { bytes, duration, html, hue, percent, perSecond, svg, update } from "./show.js";
import { rate } from "./survey.js";

const SPANS_MS = [30e3, 60e3, 120e3, 300e3, 600e3]; // The shortest that holds the history is shown.
const GAP_MS = 4000;
const HEIGHT = 112;
const MARGIN = { top: 8, right: 4, bottom: 18, left: 58 };

const sum = (values) => values.reduce((a, b) => a + b);
const most = (values) => Math.max(...values);
const commands = (member) => rate(member.status, "mayfly_commands_total");

// Replicas count the deletions that they are sent, so only the primary's are charted.
const deletions = (name) => (member) => (member.isPrimary ? rate(member.status, name) : undefined);

// The whole shard's, on its primary's line.
function hitRatio(member, { members }) {
  const reads = (name) => sum(members.map(({ status }) => rate(status, name) ?? 0));
  const hits = reads("mayfly_keyspace_hits_total");
  return member.isPrimary ? hits / (hits + reads("mayfly_keyspace_misses_total")) : undefined;
}

// `least` keeps noise from filling a chart. `headline` makes one figure of the members'.
const CHARTS = [
  { title: "Replica lag", read: (member) => member.lag, format: duration, least: 0.01, headline: most },
  { title: "Commands", read: commands, format: perSecond, least: 10, headline: sum },
  {
    title: "Memory",
    read: (member) => member.status?.figures.mayfly_memory_dataset_bytes,
    limit: (member) => member.status?.figures.mayfly_memory_limit_bytes,
    format: bytes,
    least: 2 ** 20,
    headline: most,
    isBinary: true,
  },
  { title: "Expiries", read: deletions("mayfly_expired_keys_total"), format: perSecond, least: 10, headline: sum },
  { title: "Evictions", read: deletions("mayfly_evicted_keys_total"), format: perSecond, least: 10, headline: sum },
  { title: "Hit ratio", read: hitRatio, format: percent, least: 1, headline: most },
];

const history = []; // Each sample has, for each address, a value for each chart.

export function record(shards, now) {
  const entries = shards.flatMap((shard) =>
    shard.members.map((member) => [member.address, CHARTS.map((chart) => chart.read(member, shard))]),
  );
  history.push({ at: now, values: new Map(entries) });
  while (history[0].at < now - SPANS_MS.at(-1)) history.shift();
}

function roundUp(value, isBinary) {
  if (isBinary) return 2 ** Math.ceil(Math.log2(value));
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 2, 4, 6, 8, 10].find((step) => step * decade >= value);
}

// A gap in the samples is a gap in the line.
function trace(points, x, y) {
  const steps = points.map(({ at, value }, index) => {
    const place = `${x(at).toFixed(1)} ${y(value).toFixed(1)}`;
    return index > 0 && at - points[index - 1].at < GAP_MS ? `L${place}` : `M${place}h0`;
  });
  return steps.join("");
}

function plot(chart, lines, limit, { width, now, span, failovers, cursor }) {
  const highest = most([chart.least, limit, ...lines.map(({ points }) => most(points.map(({ value }) => value)))]);
  const top = roundUp(highest, chart.isBinary);
  const [left, right, floor] = [MARGIN.left, width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (at) => right - ((now - at) / span) * (right - left);
  const y = (value) => floor - (value / top) * (floor - MARGIN.top);
  const level = (value, kind) => svg("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) });
  const moment = (at, kind) => svg("line", { class: kind, x1: x(at), x2: x(at), y1: MARGIN.top, y2: floor });
  const label = (text, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  return [
    ...[0, top / 2, top].flatMap((value) => [
      level(value, "grid"),
      label(value ? chart.format(value) : "0", left - 6, y(value) + 4, "end"),
    ]),
    label(`${duration(span / 1000)} ago`, left, HEIGHT - 3, "start"),
    label("now", right, HEIGHT - 3, "end"),
    ...(limit ? [level(limit, "limit")] : []),
    ...failovers.filter((at) => at > now - span && at <= now).map((at) => moment(at, "failover")),
    ...lines.map(({ place, points }) => svg("path", { class: hue(place), d: trace(points, x, y) })),
    ...(cursor ? [moment(cursor.at, "cursor")] : []),
  ];
}

function figure(chart, index, members, frame) {
  const valueIn = (sample, member) => sample?.values.get(member.address)?.[index];
  const primaryOnTop = [...members].sort((a, b) => a.isPrimary - b.isPrimary);
  const lines = primaryOnTop.map((member) => ({
    place: member.place,
    points: history
      .map((sample) => ({ at: sample.at, value: valueIn(sample, member) }))
      .filter(({ value }) => Number.isFinite(value)),
  }));
  const limit = most([0, ...members.map((member) => chart.limit?.(member) ?? 0)]);
  const shown = members.map((member) => valueIn(frame.cursor ?? history.at(-1), member)).filter(Number.isFinite);
  const headline = shown.length ? chart.format(chart.headline(shown)) : "–";
  return html(
    "figure",
    { class: "card" },
    html(
      "figcaption",
      {},
      html("h3", {}, chart.title),
      html(
        "span",
        {},
        html("strong", {}, headline),
        limit && html("span", { class: "faint" }, ` of ${chart.format(limit)}`),
      ),
    ),
    svg("svg", { role: "img", "aria-label": `${chart.title} over time` }, plot(chart, lines, limit, frame)),
  );
}

// `pointer` is how far from the left of a chart the mouse is, if it is over one.
export function drawCharts(container, members, failovers, pointer) {
  const now = history.at(-1)?.at ?? Date.now();
  const span = SPANS_MS.find((length) => now - (history[0]?.at ?? now) <= length);
  const width = container.querySelector("svg")?.clientWidth ?? 300;
  const pointedAt = now - (span * (width - MARGIN.right - pointer)) / (width - MARGIN.right - MARGIN.left);
  const cursor = history.find((sample) => sample.at >= pointedAt);
  const frame = { width, now, span, failovers, cursor };
  update(container, CHARTS.map((chart, index) => figure(chart, index, members, frame)));
}
