// A reporter for node:test.
'use strict';
const fs = require('fs');
const path = require('path');
const { folder, only, record, recordFailure } = require('./check.cjs');

const DECLARES_TESTS = /^(await )?(test|it|describe|suite)\(/m;

// A file stands in for its tests when it reported none.
function recordFile(file, passed, printed) {
  const id = path.relative(folder, file);
  if (!passed) {
    const [message] = /^\w*Error\b.*(\n(?!\s+at ).+)*/m.exec(printed) || [printed.trim().slice(-400)];
    record('failed', id, { error: message, stack: printed, is_test: false });
  } else if (only.length && !only.includes(id)) {
    record('skipped', id);
  } else if (DECLARES_TESTS.test(fs.readFileSync(file, 'utf8'))) {
    record('failed', id, { error: '', is_test: false, cut_short: true });
  } else {
    record('passed', id);
  }
}

module.exports = async function* report(events) {
  const titles = [];
  const printed = {};
  let depth = 0;
  for await (const { type, data } of events) {
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type === 'test:stderr') {
      const file = path.resolve(data.file);
      printed[file] = ((printed[file] || '') + data.message).slice(-20000);
    }
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const isGroup = data.nesting < depth || data.details.type === 'suite';
    const id = [...titles.slice(0, data.nesting), data.name].join(' > ');
    const { error } = data.details;
    depth = data.nesting;
    if (data.skip || data.todo) continue;
    if (!data.nesting && data.file && path.resolve(data.name) === path.resolve(data.file)) {
      recordFile(path.resolve(data.file), !error, printed[path.resolve(data.file)] || '');
    } else if (!error) {
      if (!isGroup) record('passed', id);
    } else if (error.failureType !== 'subtestsFailed') {
      const { name, message = error.message, stack } = Object(error.cause);
      recordFailure(id, { name, message, stack: stack || `at ${data.file}:${data.line}` }, !isGroup);
    }
  }
  record('ended');
};
