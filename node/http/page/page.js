// The status page: lays out the survey, and keeps it coming.

import { drawCharts, record } from "./charts.js";
import { bytes, count, duration, html, hue, perSecond, plural, update } from "./show.js";
import { home, logIn, pageOf, poll, rate, recentFailovers, survey, total } from "./survey.js";

const TICK_MS = 1000;
const SLOT_COUNT = 16384;
const FAILOVERS_SHOWN = 10;
const RANGES_SHOWN = 4;

const byId = (id) => document.getElementById(id);
const faint = (text) => html("span", { class: "faint" }, text);
const dot = (index) => html("i", { class: `dot ${hue(index)}` });
const range = ([first, last]) => (first === last ? `${first}` : `${first}–${last}`);
const size = ([first, last]) => last - first + 1;

let chartedShard = null;
let pointer;

function memberFacts({ status, isPrimary, lag }) {
  const fact = (name, value, format) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, Number.isFinite(value) ? format(value) : "–"));
  return html(
    "dl",
    {},
    fact("Keys", total(status?.figures.mayfly_keys), count),
    fact("Memory", status?.figures.mayfly_memory_dataset_bytes, bytes),
    fact("Commands", rate(status, "mayfly_commands_total"), perSecond),
    isPrimary ? fact("Clients", status?.figures.mayfly_connected_clients, count) : fact("Lag", lag, duration),
  );
}

function memberCard(member) {
  const { status, address, tone } = member;
  const name = member.http_port ? html("a", { href: pageOf(member) }, address) : address;
  const about = status ? ` · up ${duration(Math.max(Math.round(status.uptime), 1))} · ${status.release}` : "";
  return html(
    "article",
    { class: `member card ${tone}${member.isPrimary ? " primary" : ""}` },
    html(
      "div",
      { class: "heading" },
      html("h3", {}, dot(member.place), name),
      html("span", { class: "badge" }, member.badge),
    ),
    html("p", { class: "faint" }, member.detail + about),
    memberFacts(member),
  );
}

function describeSlots({ slots }) {
  const ranges = slots.slice(0, RANGES_SHOWN).map(range).join(", ") + (slots.length > RANGES_SHOWN ? ", …" : "");
  return plural(total(slots.map(size)), "slot") + (ranges && `: ${ranges}`);
}

function shardBlock(shard, isAlone) {
  const { index, epoch, move } = shard;
  return html(
    "div",
    { class: "shard" },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, isAlone ? "Members" : `Shard ${index}`),
      epoch && faint(`epoch ${epoch}`),
      !isAlone && faint(describeSlots(shard)),
      move && html("span", { class: "move" }, `moving ${range(move.slots)} to shard ${move.target}`),
    ),
    html("div", { class: "members" }, shard.members.map(memberCard)),
  );
}

function slotBar(shards) {
  const span = (slots, kind, text, title) => {
    const element = html("span", { class: kind, title }, size(slots) > SLOT_COUNT / 8 && text);
    element.style.left = `${(100 * slots[0]) / SLOT_COUNT}%`;
    element.style.width = `${(100 * size(slots)) / SLOT_COUNT}%`;
    return element;
  };
  const owned = shards.flatMap(({ index, slots }) =>
    slots.map((run) => span(run, hue(index), `Shard ${index}`, `${range(run)}: shard ${index}`)),
  );
  const moving = shards
    .filter((shard) => shard.move)
    .map(({ move }) => span(move.slots, `moving ${hue(move.target)}`, "", `Moving to shard ${move.target}`));
  return [html("div", { class: "heading" }, html("h2", {}, "Slots")), html("div", { class: "slot-bar" }, owned, moving)];
}

function failoverRow({ unix_ms, shard, epoch, from, to, cost, starts_empty }, isAlone) {
  const when = new Date(unix_ms).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const took = cost && `took ${duration(cost.seconds)}, swept ${plural(cost.swept_keys, "dead key")}`;
  return html(
    "li",
    {},
    faint(when),
    html("span", {}, `${from} → `, html("strong", {}, to)),
    faint(isAlone ? `epoch ${epoch}` : `shard ${shard}, epoch ${epoch}`),
    starts_empty ? html("span", { class: "bad" }, "every copy was lost") : html("span", {}, took),
  );
}

function showAccess(view) {
  const { refusal, status, answeredAt, wasAsked } = home();
  byId("login").hidden = !refusal;
  byId("refusal").textContent = refusal?.wasLogin ? `That was refused. ${refusal.text}` : refusal?.text;
  document.querySelector("main").hidden = !view || !!refusal;
  byId("notice").hidden = !wasAsked || !!status || !!refusal;
  byId("notice").textContent =
    "The node that served this page " +
    (answeredAt ? `last answered at ${new Date(answeredAt).toLocaleTimeString()}.` : "does not answer.") +
    (view?.isAnswered ? " The other members keep it up to date, so do not reload it." : "");
}

function showActivity(shards) {
  const homeShard = shards.find((shard) => shard.members.some((member) => member.id === home().id));
  const shard = shards.find(({ index }) => index === chartedShard) ?? homeShard ?? shards[0];
  const choice = byId("charted");
  update(choice, shards.map(({ index }) => html("option", { value: index }, `Shard ${index}`)));
  choice.hidden = shards.length === 1;
  if (chartedShard !== shard.index) choice.value = chartedShard = shard.index;
  update(byId("legend"), shard.members.map((member) => html("span", {}, dot(member.place), member.address)));
  const moments = recentFailovers()
    .filter((failover) => failover.shard === shard.index)
    .map((failover) => failover.unix_ms);
  drawCharts(byId("charts"), shard.members, moments, pointer);
}

function show() {
  const view = survey();
  showAccess(view);
  if (!view) return;
  const { shards, tone, badge, sentence } = view;
  const isAlone = shards.length === 1;
  document.title = `${badge} · Mayfly`;
  update(byId("verdict"), [html("span", { class: `badge ${tone}` }, badge), html("span", {}, sentence)]);
  byId("slots").hidden = isAlone;
  update(byId("slots"), slotBar(shards));
  update(byId("shards"), shards.map((shard) => shardBlock(shard, isAlone)));
  showActivity(shards);
  const rows = recentFailovers().slice(0, FAILOVERS_SHOWN).map((failover) => failoverRow(failover, isAlone));
  const none = html("li", { class: "faint" }, "None that these nodes have seen since they started.");
  update(byId("failovers"), rows.length ? rows : [none]);
}

async function tick() {
  const soon = new Promise((resolve) => setTimeout(resolve, TICK_MS / 2));
  await Promise.race([Promise.all(poll(chartedShard)), soon]);
  record(survey()?.shards ?? [], Date.now());
  show();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const { user, password } = event.target.elements;
  logIn(user.value, password.value);
  password.value = "";
  tick();
});
byId("charted").addEventListener("change", (event) => {
  chartedShard = Number(event.target.value);
  show();
});
for (const kind of ["pointermove", "pointerleave"]) {
  byId("charts").addEventListener(kind, (event) => {
    const chart = kind === "pointermove" ? event.target.closest("svg") : null;
    pointer = chart ? event.clientX - chart.getBoundingClientRect().left : undefined;
    show();
  });
}
addEventListener("resize", show);
setInterval(tick, TICK_MS);
tick();
