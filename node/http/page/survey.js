// Asks the members for their status, and judges the cluster from whichever of them answer.

const PATIENCE_MS = 2500;
const MEMBERS_ASKED = 48; // In a larger cluster, only the voters and the charted shard are.
const FAILOVERS_KEPT = 100;
const HOME = "status.json";

const sources = new Map(); // By URL.
const failovers = new Map(); // By cluster and epoch.
let authorization = null;
let lastTopology = null;
let isPublished = false;

export function logIn(user, password) {
  authorization = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
  for (const source of sources.values()) source.refusal = null;
}

export const home = () => sources.get(HOME) ?? {};
const hostOf = (member) => member.address.replace(/:\d+$/, "");

// Through a port mapping, every member is at the host that this page came from.
export function pageOf(member) {
  const isInside = (other) => hostOf(other) === location.hostname;
  const isOutside = isPublished && !lastTopology?.members.some(isInside);
  return `http://${isOutside ? location.hostname : hostOf(member)}:${member.http_port}/`;
}

function remember({ topology, failovers: seen, is_published }) {
  isPublished = is_published;
  for (const failover of seen) {
    const key = `${topology.cluster} ${failover.epoch}`;
    if (failover.cost || !failovers.has(key)) failovers.set(key, failover);
  }
  if (failovers.size > FAILOVERS_KEPT) failovers.delete(failovers.keys().next().value);
}

export const recentFailovers = () => [...failovers.values()].sort((a, b) => b.unix_ms - a.unix_ms);

async function ask(url) {
  if (!sources.has(url)) sources.set(url, {});
  const source = sources.get(url);
  if (source.isBusy || source.refusal) return; // A wrong password is tried only once.
  source.isBusy = true;
  let status = null;
  try {
    const headers = authorization ? { authorization } : {};
    const response = await fetch(url, { headers, credentials: "omit", signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) status = await response.json();
    else if (response.status < 500) source.refusal = { wasLogin: !!authorization, text: await response.text() };
  } catch {
    // It is down, frozen or out of this browser's reach.
  }
  if (status) {
    status.earlier = source.status?.run === status.run ? { ...source.status, earlier: null } : null;
    source.answeredAt = Date.now();
    source.id = status.id;
    remember(status);
  }
  Object.assign(source, { status, isBusy: false, wasAsked: true });
}

// Returns a promise for each question, so that one frozen member holds up no other.
export function poll(chartedShard) {
  const members = lastTopology?.members ?? [];
  const isWanted = (member) =>
    member.http_port &&
    !(member.id === home().id && home().status) &&
    (members.length <= MEMBERS_ASKED || member.voter || member.shard === chartedShard);
  const urls = new Set([HOME, ...members.filter(isWanted).map((member) => pageOf(member) + HOME)]);
  for (const url of sources.keys()) if (!urls.has(url)) sources.delete(url);
  return [...urls].map(ask);
}

// A single server, or one that is yet to join, is shown as a shard of one.
function topologyOf(status) {
  if (status.topology?.version) return status.topology;
  return {
    version: 0,
    shards: [{ index: 0, primary: status.topology ? null : status.id, in_sync: [], slots: [] }],
    members: [{ id: status.id, address: location.hostname, shard: 0 }],
  };
}

function currentStatuses() {
  const statuses = [...sources.values()].map((source) => source.status).filter((status) => status);
  // Some other cluster's node may have taken a member's address.
  const cluster = (home().status?.topology ?? lastTopology)?.cluster;
  return statuses.filter((status) => status === home().status || status.topology?.cluster === cluster);
}

export const total = (figure) =>
  typeof figure === "object" ? Object.values(figure).reduce((sum, value) => sum + value, 0) : figure;

export function rate(status, name) {
  if (!status?.earlier) return undefined;
  const growth = status.figures[name] - status.earlier.figures[name];
  return growth >= 0 ? growth / (status.uptime - status.earlier.uptime) : undefined;
}

const lacksMajority = (status) => status.topology?.version > 0 && !status.figures.mayfly_reaches_majority;
const isCutOff = (status) => lacksMajority(status) && !status.ready;

function judgeMember(member, shard, statuses) {
  const status = statuses.find(({ id }) => id === member.id);
  const isPrimary = shard.primary === member.id;
  const isInSync = isPrimary || member.vote_only || shard.in_sync.includes(member.id);
  const primary = statuses.find(({ id }) => id === shard.primary);
  const lag = primary?.figures.mayfly_replica_lag_seconds[member.address];
  const role = isPrimary ? "Primary" : member.vote_only ? "Voter" : "Replica";
  const judged = (tone, badge, detail) => ({ ...member, status, isPrimary, lag, tone, badge, detail });

  if (status && isCutOff(status)) return judged("bad", "Cut off", "no majority of the voters answers it");
  if (status && !status.ready) return judged("warn", "Not ready", status.reason);
  if (status && lacksMajority(status)) return judged("warn", "In a minority", "it serves, but cannot fail over");
  if (!status) {
    const opinions = statuses
      .filter((other) => !isCutOff(other))
      .map((other) => other.topology?.members.find(({ id }) => id === member.id)?.heard);
    if (!opinions.includes(true))
      return opinions.includes(false)
        ? judged("bad", "Down", "neither its peers nor this browser hear it")
        : judged("unknown", role, "no news of it");
  }
  if (!isInSync) return judged("warn", "Out of sync", "it cannot take over");
  return judged("good", role, status ? status.reason : "its peers hear it; no figures reach this browser");
}

function judgeShard(shard, topology, statuses) {
  const members = topology.members
    .filter((member) => member.shard === shard.index)
    .map((member, place) => ({ ...judgeMember(member, shard, statuses), place }));
  const primary = members.find((member) => member.isPrimary);
  const isServing = primary?.status ? !!primary.status.figures.mayfly_serving : primary?.tone === "good";
  // A cut-off node knows only that it cannot serve: a successor may.
  const isUnknown = !isServing && members.some((member) => member.tone === "unknown");
  return { ...shard, members, primaryAddress: primary?.address, isServing, isUnknown };
}

function judgeCluster(shards, statuses) {
  const names = (things, name) => things.slice(0, 4).map(name).join(", ") + (things.length > 4 ? " and more" : "");
  const members = shards.flatMap((shard) => shard.members);
  const stopped = shards.filter((shard) => !shard.isServing && !shard.isUnknown);
  const ailing = members.filter((member) => member.tone === "warn" || member.tone === "bad");
  const ailments = names(ailing, (member) => `${member.address} is ${member.badge.toLowerCase()}`);
  if (!statuses.length) return ["bad", "Unreachable", "No member answers. This is what was last known."];
  if (stopped.length) {
    const where = shards.length > 1 ? ` in shard ${names(stopped, (shard) => shard.index)}` : "";
    return ["bad", "Not serving", `No primary serves${where}${ailments && `: ${ailments}`}.`];
  }
  if (statuses.every(isCutOff))
    return ["bad", "Cut off", "No member that answers reaches a majority. Others may be serving."];
  if (ailing.length) return ["warn", "Degraded", `${ailments}.`];
  if (members.length === 1) return ["good", "Healthy", "One node serves, with no replica."];
  const unheard = members.filter((member) => member.tone === "unknown").length;
  if (unheard) return ["good", "Healthy", `No fault is known, but ${unheard} members were not asked.`];
  const serving = shards.length > 1 ? `All ${shards.length} shards serve` : `${shards[0].primaryAddress} serves`;
  return ["good", "Healthy", `${serving}, and every replica is in sync.`];
}

// Null until some node has answered.
export function survey() {
  const statuses = currentStatuses();
  const [newest] = statuses.map(topologyOf).sort((a, b) => b.version - a.version);
  const isOlder = newest?.cluster && newest.cluster === lastTopology?.cluster && newest.version < lastTopology.version;
  if (newest && !isOlder) lastTopology = newest;
  if (!lastTopology) return null;
  const shards = lastTopology.shards.map((shard) => judgeShard(shard, lastTopology, statuses));
  const [tone, badge, sentence] = judgeCluster(shards, statuses);
  return { shards, tone, badge, sentence, isAnswered: statuses.length > 0 };
}
