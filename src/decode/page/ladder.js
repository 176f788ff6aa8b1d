// SPDX-License-Identifier: BSD-2-Clause
// The ladder diagram. Only the rungs in sight exist, so a long capture costs no more than a short.

const RUNG_HEIGHT = 42;

class Ladder {
  constructor(onSelect) {
    this.box = byId('ladder');
    this.rungs = byId('rungs');
    this.records = [];
    this.box.addEventListener('scroll', () => this.draw());
    this.box.addEventListener('click', event => {
      const index = Math.floor((event.clientY - this.rungs.getBoundingClientRect().top) / RUNG_HEIGHT);
      if (index >= 0 && index < this.records.length) onSelect(this.records[index]);
    });
    new ResizeObserver(() => this.draw()).observe(this.box);
  }

  get pageSize() {
    return Math.max(1, Math.floor(this.box.clientHeight / RUNG_HEIGHT));
  }

  show(records, selected) {
    const top = selected.index * RUNG_HEIGHT;
    const room = this.box.clientHeight - RUNG_HEIGHT;
    const margin = Math.min(2 * RUNG_HEIGHT, room / 2);

    this.records = records;
    this.selected = selected;
    this.rungs.style.height = `${records.length * RUNG_HEIGHT}px`;
    this.box.scrollTop = Math.min(Math.max(this.box.scrollTop, top + margin - room), top - margin);
    this.box.setAttribute('aria-activedescendant', `rung-${selected.index}`);
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.box.scrollTop / RUNG_HEIGHT) - 4);
    const inSight = this.records.slice(first, first + this.pageSize + 10);

    this.rungs.replaceChildren(...inSight.map(record => this.rung(record)));
  }

  rung(record) {
    const worst = record.findings.find(f => f.severity === 'violation') ?? record.findings[0];
    const rung = element('div', `rung ${kindOf(record)} from-${record.from}`,
      element('div', 'when',
        element('b', '', record.frame && `#${record.frame}`), record.time.toFixed(6)),
      element('div', 'arrow', element('b', '', record.name), ' ', record.summary),
      worst && element('span', `badge ${worst.severity}`, '!'));

    rung.classList.toggle('partial', record.last === false);
    rung.classList.toggle('related', this.selected.links.some(link => link.record === record));
    rung.id = `rung-${record.index}`;
    rung.style.top = `${record.index * RUNG_HEIGHT}px`;
    rung.setAttribute('role', 'option');
    rung.setAttribute('aria-selected', record === this.selected);
    rung.setAttribute('aria-posinset', record.index + 1);
    rung.setAttribute('aria-setsize', this.records.length);
    return rung;
  }
}
