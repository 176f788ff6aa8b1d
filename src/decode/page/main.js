// SPDX-License-Identifier: BSD-2-Clause
// Reads the records, keeps the selection, and takes the keys.

const PLAY_STEP_MS = 450;
// The port mapper's datagrams have this connection number, and share one ladder.
const MAPPER = 0;

const data = JSON.parse(byId('data').textContent);
const frames = new Map();
const connections = new Map();
const ladder = new Ladder(select);
const frameView = new FrameView(data.glossary, select);
let selected;
let player;

function link(from, forward, to, backward) {
  if (!to || to === from) return;
  from.links.push({ label: forward, record: to });
  if (!to.links.some(({ label }) => label === backward))
    to.links.push({ label: backward, record: from });
}

// A receiver drops all that follows an error. But it may find one in a request only much later.
function refuse(cause) {
  const rest = cause.qn === REQUEST_QUEUE ? [cause]
    : connections.get(cause.connection).records.slice(cause.index);

  for (const record of rest) record.refused ||= record.from === cause.from;
}

function load() {
  const mapper = { records: [] };

  for (const record of data.records) {
    if (record.type === 'connection') {
      connections.set(record.connection, { ...record, records: [] });
      continue;
    }
    record.index = (connections.get(record.connection) ?? mapper).records.push(record) - 1;
    record.links = [];
    if (record.frame) frames.set(record.frame, record);
    link(record, 'Request', frames.get(record.request), 'Response');
    link(record, 'Cause', frames.get(record.cause), 'Terminate');
    if (record.last) link(record, 'First segment', frames.get(record.message), 'Last segment');
  }
  connections.set(MAPPER, mapper);
  for (const { cause } of data.records) if (frames.has(cause)) refuse(frames.get(cause));
  for (const [id, { records }] of connections) if (!records.length) connections.delete(id);
}

const siblings = () => connections.get(selected.connection).records;

function endName(record, role) {
  const connection = connections.get(record.connection);
  const nominal = connection[`nominal_${role}`];

  if (record.connection === MAPPER) return record.from === role ? record.source : record.destination;
  return nominal ? `${connection[role]}, mapped from ${nominal}` : connection[role];
}

function select(record) {
  if (!record) return;
  const connection = connections.get(record.connection);

  selected = record;
  byId('connection').value = record.connection;
  for (const role of ['initiator', 'responder']) byId(role).textContent = endName(record, role);
  ladder.show(connection.records, record);
  frameView.show(record);
  showBuffers(connection, record);
}

function step(count) {
  select(siblings()[Math.min(Math.max(selected.index + count, 0), siblings().length - 1)]);
}

const isNotable = record =>
  record.findings.length || record.type === 'gap' || record.opcode === TERMINATE;

function stepToFinding(direction) {
  const { records } = data;
  const from = records.indexOf(selected);

  for (let i = 1; i <= records.length; i++) {
    const record = records[(from + direction * i + records.length) % records.length];
    if (isNotable(record)) return select(record);
  }
}

function nextConnection() {
  const ids = [...connections.keys()];

  select(connections.get(ids[(ids.indexOf(selected.connection) + 1) % ids.length]).records[0]);
}

function togglePlay() {
  const atEnd = () => selected === siblings().at(-1);

  if (!player && atEnd()) step(-Infinity);
  player = player ? clearInterval(player)
    : setInterval(() => (atEnd() ? togglePlay() : step(1)), PLAY_STEP_MS);
  byId('play').setAttribute('aria-pressed', Boolean(player));
}

const actions = {
  'ArrowDown': () => step(1),
  'ArrowUp': () => step(-1),
  'j': () => step(1),
  'k': () => step(-1),
  'PageDown': () => step(ladder.pageSize),
  'PageUp': () => step(-ladder.pageSize),
  'Home': () => step(-Infinity),
  'End': () => step(Infinity),
  'ArrowRight': () => frameView.stepField(1),
  'ArrowLeft': () => frameView.stepField(-1),
  'n': () => stepToFinding(1),
  'p': () => stepToFinding(-1),
  'r': () => select(selected.links[0]?.record),
  'c': nextConnection,
  ' ': togglePlay,
  '?': () => byId('keys').showModal(),
};

function onKey(event) {
  const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  const control = event.target.closest('select, dialog') ||
    (event.key === ' ' && event.target.closest('button'));

  if (!action || control || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  action();
}

function showTotals() {
  const { connections: count, fpdus, messages, violations, warnings } = data.summary;

  document.title = `${data.title} – softrnic decode`;
  byId('title').textContent = data.title;
  byId('totals').replaceChildren(element('span', '',
    [counted(count, 'connection'), counted(fpdus, 'FPDU'), counted(messages, 'message')].join(' · '),
    violations && element('span', 'pill violation', counted(violations, 'violation')),
    warnings && element('span', 'pill warning', counted(warnings, 'warning'))));
  byId('notes').textContent = data.notes.trim();
  byId('notes').hidden = !data.notes;
  byId('finding').disabled = !data.records.some(isNotable);
}

function wireControls() {
  const menu = byId('connection');
  const keyOf = { back: 'k', step: 'j', play: ' ', finding: 'n', help: '?' };

  for (const [id, { initiator, responder, records }] of connections) {
    const size = counted(records.filter(record => record.frame).length, 'frame');
    menu.add(new Option(id === MAPPER ? `Port mapper: ${counted(records.length, 'datagram')}`
      : `Connection ${id}: ${initiator} → ${responder}, ${size}`, id));
  }
  menu.hidden = connections.size < 2;
  menu.addEventListener('change', () => select(connections.get(Number(menu.value)).records[0]));
  for (const [id, key] of Object.entries(keyOf)) byId(id).addEventListener('click', actions[key]);
  document.addEventListener('keydown', onKey);
}

// page.html#12 opens at frame 12.
function followAddress() {
  select(frames.get(Number(location.hash.slice(1))) ?? selected ??
    connections.values().next().value?.records[0]);
}

load();
showTotals();
wireControls();
followAddress();
window.addEventListener('hashchange', followAddress);
byId('ladder').focus();
