// The live page. It asks for /state and /refusals every second. Whatever they hold goes into the page as text.

const period = 1000, patience = 5000; // milliseconds
const rateReadings = 5; // A rate is over this many periods.
const mostRows = 200, mostRefusals = 20, mostClients = 10, mostTroubles = 10;

const find = selector => document.querySelector(selector);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat().filter(child => child)); // A string becomes a text node.
  return made;
}

const note = text => text && element("small", "", text);
const badge = (text, kind) => element("span", `badge ${kind}`, text);
const dryRun = row => row.dry_run && [" ", badge("dry run", "")];
const words = name => name.replaceAll("_", " ");
const count = n => n.toLocaleString("en", {maximumFractionDigits: n < 10 ? 1 : 0});
const rate = n => n === undefined ? "–" : count(n);
const badRate = n => n > 0 ? element("span", "hot", rate(n)) : rate(n);
const outOf = (n, limit) => limit ? `${count(n)} of ${count(limit)}` : count(n);
const duration = text => text === "0s" ? "–" : text.replace(/[\d.]+/g, n => String(Number(Number(n).toPrecision(3))));
const sum = counts => Object.values(counts).reduce((a, b) => a + b, 0);

function ago(time, now) {
  const seconds = Math.max(Math.round((now - Date.parse(time)) / 1000), 0);
  if (seconds < 2) return "now";
  return seconds < 120 ? `${seconds}s ago` : seconds < 7200 ? `${Math.round(seconds / 60)}m ago` : `${Math.round(seconds / 3600)}h ago`;
}

// update changes only what differs, so that text which an operator has selected stays selected.
function update(parent, children) {
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (child.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) update(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

const say = (selector, text) => update(find(selector), text ? [new Text(text)] : []);

// table shows rows under the headings of texts, and then of figures. Each maps a heading to what makes its cell.
function table(id, rows, most, ifEmpty, texts, figures) {
  const columns = Object.entries({...texts, ...figures});
  const kind = heading => heading in figures ? "figure" : "";
  const cells = row => columns.map(([heading, content], i) => {
    const cell = element(i === 0 ? "th" : "td", kind(heading), content(row));
    cell.dataset.label = heading;
    return cell;
  });
  const shown = rows.length > most ? rows.toSorted((a, b) => !!b.trouble - !!a.trouble).slice(0, most) : rows;
  update(find(`#${id} table`), rows.length === 0 ? [] : [
    element("thead", "", element("tr", "", columns.map(([heading]) => element("th", kind(heading), heading)))),
    element("tbody", "", shown.map(row => element("tr", "", cells(row)))),
  ]);
  say(`#${id} p`, rows.length === 0 ? ifEmpty : rows.length > most ? `And ${count(rows.length - most)} more.` : "");
}

// policies returns the gates or the guards of a reading, with their rates since an earlier one.
function policies(section, now, earlier) {
  return Object.entries(now.state[section]).map(([name, stats]) => {
    const before = earlier && Object.hasOwn(earlier.state[section], name) && earlier.state[section][name];
    const perSecond = read => before ? Math.max(read(stats) - read(before), 0) / (now.at - earlier.at) * 1000 : undefined;
    const rates = {
      all: perSecond(s => s.succeeded + s.failed + s.ignored), failed: perSecond(s => s.failed),
      refused: perSecond(s => sum(s.refused)), retried: perSecond(s => s.retry?.retried ?? 0),
    };
    const refusing = rates.refused > 0 && [stats.dry_run ? "would refuse" : "refusing"], failing = rates.failed > 0 && ["failing"];
    return {...stats, name, rates, trouble: (section === "inbound" ? gateTrouble(stats) : guardTrouble(stats, name, now.state.faults)) || refusing || failing};
  });
}

// A trouble is a word and perhaps its cause.
function gateTrouble({shed, dry_run}) {
  return shed.shedding && [dry_run ? "would shed" : "shedding", shed.reason];
}

function guardTrouble({breaker, bulkhead}, name, faults) {
  if (breaker.state !== "closed") return [`breaker ${breaker.forced ? "forced " : ""}${words(breaker.state)}`, breaker.reason];
  if (Object.hasOwn(faults, name)) return ["fault injected", `${words(faults[name].kind)}, in ${count(faults[name].ratio * 100)}% of attempts`];
  return bulkhead.reason && ["limit lowered", bulkhead.reason];
}

function upstreams(state) {
  return (state.proxy ?? []).flatMap(listener => (listener.upstreams ?? []).map(u => ({
    ...u, name: u.url, listener,
    trouble: u.aside ? ["set aside", u.last_failure] : !u.healthy && ["fails its health check", u.last_failure],
  })));
}

function stateOf(row, well) {
  const [word, cause] = row.trouble || [well];
  return [badge(word, row.trouble ? "bad" : "good"), dryRun(row), note(cause)].flat();
}

function summarise(state, groups) {
  const troubles = [
    !state.ready && "The service is not ready.",
    state.reload?.err && `The policy file could not be reloaded: ${state.reload.err}`,
    ...Object.entries(groups).flatMap(([kind, rows]) => rows.filter(row => row.trouble).map(row => `${kind} ${row.name}: ${row.trouble[0]}${row.dry_run ? " (dry run)" : ""}`)),
  ].filter(text => text);
  const dropped = Object.entries({"Lines of the log": state.log, "Lines of the access log": state.access_log, "Spans": state.spans})
    .filter(([, output]) => output?.dropped > 0).map(([name, output]) => `${name} dropped since the start: ${count(output.dropped)}`);
  const verdict = troubles.length === 0 ? "All is well" : troubles.length === 1 ? "1 thing needs a look" : `${count(troubles.length)} things need a look`;
  find("#summary").className = `card ${troubles.length === 0 ? "good" : "bad"}`;
  say("#summary h2", verdict);
  update(find("#summary ul"), [...troubles.slice(0, mostTroubles), ...dropped].map(text => element("li", "", text)));
  document.title = `${verdict} · Seawall`;
}

function show(now, earlier) {
  const gates = policies("inbound", now, earlier), guards = policies("outbound", now, earlier), pool = upstreams(now.state);
  summarise(now.state, {Gate: gates, Guard: guards, Upstream: pool});
  const traffic = {"Failed/s": p => badRate(p.rates.failed), "Refused/s": p => badRate(p.rates.refused), "p99": p => duration(p.latency.p99)};
  table("gates", gates, mostRows, "There are no gates.", {"Gate": g => g.name, "State": g => stateOf(g, "admitting")}, {
    "Requests/s": g => rate(g.rates.all), ...traffic,
    "In flight": g => outOf(g.shed.in_flight, g.shed.limit), "Queued": g => count(g.shed.queued), "Streams": g => count(g.streams),
  });
  table("guards", guards, mostRows, "There are no guards.", {"Guard": g => g.name, "State": g => stateOf(g, g.breaker.forced ? "breaker forced closed" : "breaker closed")}, {
    "Calls/s": g => rate(g.rates.all), ...traffic,
    "In flight": g => outOf(g.bulkhead.in_flight, g.bulkhead.limit), "Retries/s": g => rate(g.rates.retried), "Retry budget": g => count(g.retry.budget_left),
  });
  find("#upstreams").hidden = !now.state.proxy;
  table("upstreams", pool, mostRows, "There are no upstreams.", {
    "Upstream": u => [u.url, note(`${u.backend ? `for ${u.backend} ` : ""}at listener ${u.listener.listen}`)], "State": u => stateOf(u, "up"),
  }, {"In flight": u => count(u.in_flight)});

  const tally = {"Count": r => count(r.count), "First": r => ago(r.first, now.date), "Last": r => ago(r.last, now.date)};
  const ongoing = r => now.date - Date.parse(r.last) < rateReadings * period;
  const reason = r => [badge(words(r.reason), ongoing(r) && !r.dry_run ? "bad" : ""), dryRun(r)].flat();
  // In the order of their last refusals, the rows would change places every second.
  const causes = groupByCause(now.refusals).sort((a, b) => ongoing(b) - ongoing(a) || Date.parse(b.first) - Date.parse(a.first));
  table("refusals", causes, mostRefusals, "Nothing has been refused.", {
    "Refused by": r => [`${r.section === "inbound" ? "Gate" : "Guard"} ${r.policy}`, note(r.route)],
    "Why": r => [reason(r), note(r.cause)].flat(),
  }, tally);
  table("clients", now.clients, mostClients, "No client has been refused in the last 10 minutes.", {
    "Client": c => [c.client, note(`at gate ${c.policy}`)], "Last reason": reason,
  }, tally);
}

// groupByCause joins refusals that differ only in their client, since the clients have a table of their own.
function groupByCause(refusals) {
  const groups = Map.groupBy(refusals, r => JSON.stringify([r.section, r.policy, r.reason, r.route, r.dry_run]));
  return [...groups.values()].map(group => ({
    ...group[0], count: sum(group.map(r => r.count)), first: group.map(r => r.first).reduce((a, b) => Date.parse(b) < Date.parse(a) ? b : a),
  }));
}

let token = "", paused = false, readings = [];

async function ask(path) {
  const headers = token ? {Authorization: `Bearer ${token}`} : {};
  const response = await fetch(new URL(path, location.origin + location.pathname), {headers, signal: AbortSignal.timeout(patience)});
  if (!response.ok) throw Object.assign(new Error((await response.text()).trim()), {status: response.status});
  // The listener's clock says how old its refusals are. The browser's may differ.
  return {body: await response.json(), date: Date.parse(response.headers.get("Date"))};
}

async function refresh() {
  const state = await ask("state"), at = performance.now(), refused = await ask("refusals");
  if (paused) return;
  const now = {at, state: state.body, date: refused.date, ...refused.body};
  show(now, readings[0]);
  readings = [...readings, now].slice(-rateReadings);
  say("#updated", `Updated ${new Date().toLocaleTimeString()}`);
  find("#figures").hidden = false;
  report("");
}

function report(failure) {
  say("#failure", failure);
  find("#failure").hidden = !failure;
  find("#figures").classList.toggle("stale", !!failure);
  if (failure) document.title = "No answer · Seawall";
}

async function follow() {
  try {
    if (!paused) await refresh();
  } catch (error) {
    readings = [];
    if (error.status === 401) return askForToken();
    report(`${error.status ? "The admin listener refused" : "The admin listener does not answer"}: ${error.message}. Any figures below are old.`);
  }
  setTimeout(follow, period);
}

function askForToken() {
  report(token && "That is not the admin token.");
  find("#figures").hidden = true;
  find("#login").hidden = false;
  find("#token").focus();
}

find("#login").addEventListener("submit", event => {
  event.preventDefault();
  // A header holds bytes, and the listener compares those of UTF-8.
  token = String.fromCharCode(...new TextEncoder().encode(find("#token").value.trim()));
  event.target.reset();
  event.target.hidden = true;
  follow();
});

find("#pause").addEventListener("click", () => {
  paused = !paused;
  readings = [];
  say("#pause", paused ? "Resume" : "Pause");
});

follow();
