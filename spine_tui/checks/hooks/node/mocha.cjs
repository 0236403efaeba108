// A Mocha reporter. It is made before the run starts, so it can choose the tests too.
'use strict';
const path = require('path');
const { inspect } = require('util');
const { folder, only, record, recordFailure } = require('./check.cjs');

function idOf(test) {
  const titles = [];
  for (let at = test; at && !at.root; at = at.parent) titles.unshift(at.title);
  const file = test.file || (test.parent && test.parent.file);
  return [file && path.relative(folder, file), ...titles].filter(Boolean).join(' > ');
}

function keepWanted(suite, wanted) {
  suite.tests = suite.tests.filter((test) => {
    const titles = idOf(test).split(' > ');
    return titles.some((_, count) => wanted.has(titles.slice(0, count + 1).join(' > ')));
  });
  suite.suites = suite.suites.filter((inner) => keepWanted(inner, wanted));
  return suite.tests.length + suite.suites.length > 0;
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function withValues(error) {
  const { actual, expected, showDiff, name, message, stack } = Object(error);
  const lacksThem = showDiff && /\.\.\.|…|, \.\./.test(message);
  if (!lacksThem) return error;
  return { name, stack, message: `${message}\nactual: ${inspect(actual)}\nexpected: ${inspect(expected)}` };
}

module.exports = function Reporter(runner) {
  const started = new Set();
  if (only.length) keepWanted(runner.suite, new Set(only));
  neverBail(runner.suite);
  record('began');
  runner.on('test', (test) => {
    started.add(test);
    record('watching', idOf(test), { is_test: true });
  });
  runner.on('test end', () => record('resting'));
  runner.on('pass', (test) => record('passed', idOf(test)));
  runner.on('fail', (test, error) => {
    const isHook = test.type === 'hook';
    const current = isHook && test.ctx && test.ctx.currentTest;
    const isOfATest = !isHook || (/^"\w+ each"/.test(test.title) && started.has(current));
    const id = idOf(isHook ? (isOfATest ? current : test.parent) : test);
    console.log(`FAIL ${id}\n${(error && error.stack) || error}`);
    recordFailure(id, withValues(error), isOfATest);
    if (isHook) record('began'); // the rest of its suite is skipped, so the run is not whole
  });
  runner.on('end', () => record('ended'));
};
