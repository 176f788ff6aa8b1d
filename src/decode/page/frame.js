// SPDX-License-Identifier: BSD-2-Clause
// The selected frame: what it says, its bytes coloured by layer, and its fields.

const BYTES_PER_ROW = 16;

class FrameView {
  constructor(glossary, onSelect) {
    this.pane = byId('frame');
    this.glossary = glossary;
    this.onSelect = onSelect;
    for (const type of ['mouseover', 'click']) {
      this.pane.addEventListener(type, event => {
        const index = event.target.closest('[data-field]')?.dataset.field;
        if (index !== undefined) this.highlight(Number(index), type === 'click');
      });
    }
  }

  show(record) {
    this.fields = (record.fields ?? []).map(([id, offset, length, value, quoted]) =>
      ({ ...this.glossary[id], offset, length, value, quoted }));
    this.cells = [];
    this.current = -1;
    this.pane.replaceChildren(this.heading(record));
    if (record.fields) this.pane.append(element('div', 'anatomy', this.dump(record), this.table()));
    this.pane.scrollTop = 0;
  }

  heading(record) {
    const to = record.from === 'initiator' ? 'responder' : 'initiator';
    const facts = [`${record.from} → ${to}`, `packet ${record.packet}`,
      record.length && `${counted(record.length, 'byte')} on the wire`];

    return element('div', 'heading',
      element('h2', kindOf(record), record.frame && `#${record.frame} `,
        element('b', '', record.name), element('small', '', facts.filter(Boolean).join(' · '))),
      element('p', 'summary', record.summary, ...record.links.map(link => this.button(link))),
      record.explanation && element('p', 'callout', record.explanation),
      ...record.findings.map(({ severity, rfc, text }) =>
        element('p', `callout ${severity}`, element('b', '', `${severity}, ${rfc}: `), text)));
  }

  button({ label, record }) {
    const button = element('button', 'link', `${label} #${record.frame}`);

    button.addEventListener('click', () => this.onSelect(record));
    return button;
  }

  // A marker lies on top of whatever it splits. Fields that share a byte give it to the first.
  ownerOf(offset) {
    const covers = field => offset >= field.offset && offset < field.offset + field.length;
    const marker = this.fields.findIndex(field => field.layer === 'Marker' && covers(field));

    return marker >= 0 ? marker : this.fields.findIndex(covers);
  }

  cell(offset, text) {
    const owner = this.ownerOf(offset);
    const cell = element('span', owner < 0 ? 'byte' : `byte ${this.fields[owner].layer}`, text);

    if (owner >= 0) cell.dataset.field = owner;
    this.cells.push({ cell, offset, owner });
    return cell;
  }

  rows(start, digits) {
    const bytes = digits.match(/../g) ?? [];
    const printable = byte => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '·');
    const rows = [];

    for (let at = 0; at < bytes.length; at += BYTES_PER_ROW) {
      const row = bytes.slice(at, at + BYTES_PER_ROW);
      rows.push(element('div', 'row',
        element('span', 'offset', String(start + at)),
        element('span', 'hex', ...row.map((byte, i) => this.cell(start + at + i, byte))),
        element('span', 'ascii', row.map(byte => printable(parseInt(byte, 16))).join(''))));
    }
    return rows;
  }

  dump(record) {
    const head = record.head.length / 2;
    const end = record.tail ? record.tail_at + record.tail.length / 2 : head;
    const omit = (count, why) => element('div', 'omitted', `${counted(count, 'byte')} ${why}`);
    const layers = [...new Set(this.fields.map(field => field.layer))];

    this.bytes = element('div', 'bytes', ...this.rows(0, record.head),
      ...(record.tail ? [omit(record.tail_at - head, 'left out of this page'),
        ...this.rows(record.tail_at, record.tail)] : []),
      end < record.length && omit(record.length - end, 'not wholly captured'));
    return element('div', 'dump', this.bytes,
      element('div', 'legend', ...layers.map(layer => element('span', `chip ${layer}`, layer))));
  }

  table() {
    const head = ['Layer', 'Field', 'Value', 'Meaning', 'Defined in'];

    this.lines = this.fields.map((field, index) => {
      const line = element('tr', field.quoted && 'quoted',
        element('td', '', element('span', `chip ${field.layer}`, field.layer)),
        ...['name', 'value', 'meaning', 'rfc'].map(key => element('td', key, field[key])));
      line.dataset.field = index;
      return line;
    });
    return element('div', 'fields', element('table', '',
      element('thead', '', element('tr', '', ...head.map(text => element('th', '', text)))),
      element('tbody', '', ...this.lines)));
  }

  highlight(index, scroll) {
    const field = this.fields[index];
    const lit = this.cells.filter(({ offset, owner }) => owner === index ||
      (offset >= field.offset && offset < field.offset + field.length &&
       this.fields[owner].layer !== 'Marker'));

    this.current = index;
    this.lines.forEach((line, i) => line.classList.toggle('lit', i === index));
    this.cells.forEach(({ cell }) => cell.classList.remove('lit'));
    lit.forEach(({ cell }) => cell.classList.add('lit'));
    if (!scroll) return;
    lit[0]?.cell.scrollIntoView({ block: 'nearest' });
    this.lines[index].scrollIntoView({ block: 'nearest' });
  }

  stepField(step) {
    const count = this.fields.length;

    if (count) this.highlight((Math.max(this.current, -(step > 0)) + step + count) % count, true);
  }
}
