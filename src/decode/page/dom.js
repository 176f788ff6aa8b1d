// SPDX-License-Identifier: BSD-2-Clause
// Helpers for the views. A string always becomes a text node, so no capture can supply markup.

const byId = id => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const hex = (number, digits) => number.toString(16).padStart(digits, '0');

const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

const TERMINATE = 7;
const REQUEST_QUEUE = 1;

// The class that gives a record its colour.
function kindOf(record) {
  if (record.type === 'resync' || record.type === 'unfinished') return 'remark';
  if (record.type !== 'fpdu') return record.fields ? 'startup' : 'event';
  const kinds = { 0: 'write', 1: 'read', 2: 'read', 7: 'terminate', 10: 'atomic', 11: 'atomic' };
  return kinds[record.opcode] ?? 'send';
}
