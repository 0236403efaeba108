// tape has no reporters, and any script may load it, so its results are listened to as it loads.
'use strict';
const { existsSync } = require('fs');
const Module = require('module');
const { inspect } = require('util');
const { only, record, recordFailure } = require('./check.cjs');

function listen({ prototype }) {
  const { push, _watch: watch, close } = prototype;
  const wanted = new Set(only.some((id) => existsSync(id)) ? [] : only.map((id) => id.split(' > ')[0]));
  const ids = new WeakMap();
  let began = false;
  let running = '';
  // tape catches nothing, so an exception ends the run, in the test that began last.
  process.on('uncaughtExceptionMonitor', (error) => running && recordFailure(running, error));
  prototype.push = function (test) {
    if (!began) record('began');
    began = true;
    process.env.SPINE_CHECK_NESTED = '1';
    if (wanted.size && !wanted.has(String(test.name).split(' > ')[0])) test._skip = true;
    return push.call(this, test);
  };
  prototype._watch = function (test) {
    const id = ids.get(test) || String(test.name);
    let asserted = false;
    test.on('test', (inner) => ids.set(inner, `${id} > ${inner.name}`));
    test.on('prerun', () => {
      running = id;
      record('watching', id, { is_test: true });
    });
    test.on('result', (result) => {
      if (typeof result === 'string' || result.skip || result.todo) return;
      asserted = true;
      if (result.ok) return;
      const values = ['expected', 'actual'].filter((key) => key in result);
      const lines = values.map((key) => `${key}: ${inspect(result[key], { breakLength: 200 })}`);
      const stack = (result.error && result.error.stack) || result.at;
      recordFailure(id, { name: result.operator, message: [result.name, ...lines].join('\n'), stack });
    });
    test.on('end', () => {
      if (asserted) record('passed', id); // a failure that was recorded outranks this
      running = '';
      record('resting');
    });
    return watch.call(this, test);
  };
  prototype.close = function (...given) {
    if (began && !(this.tests || []).some((test) => !test.ended)) record('ended');
    return close.apply(this, given);
  };
}

const load = Module.prototype.load;
Module.prototype.load = function (file) {
  const loaded = load.call(this, file);
  if (file.endsWith('/tape/lib/results.js') && !process.env.SPINE_CHECK_NESTED) listen(this.exports);
  return loaded;
};
