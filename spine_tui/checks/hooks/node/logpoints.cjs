// Writes down a few values each time that one of the chosen lines is about to run.
// Each is a breakpoint whose condition does the writing, and is never true.
'use strict';
const { fileURLToPath } = require('url');
const { inspect } = require('util');
const { logpoints, record } = require('./check.cjs');

const SHORT = { depth: 1, maxArrayLength: 6, maxStringLength: 50, breakLength: Infinity, compact: true };
const session = new (require('inspector').Session)();
let left = 3000;

globalThis[Symbol.for('spine.log')] = (point, evaluate) => {
  if (left-- <= 0) return;
  const values = {};
  for (const name of logpoints[point][2]) {
    try {
      const value = evaluate(name);
      if (typeof value !== 'function') values[name] = inspect(value, SHORT);
    } catch (error) {
      // It is no variable here.
    }
  }
  record('values', '', { point, values });
};

session.connect();
session.on('Debugger.scriptParsed', ({ params: { scriptId, url, sourceMapURL } }) => {
  if (sourceMapURL) return; // it was compiled, so its lines are not the file's
  const file = url.startsWith('file://') ? fileURLToPath(url) : url;
  logpoints.forEach(([path, line], point) => {
    if (path !== file) return;
    const condition = `globalThis[Symbol.for('spine.log')](${point}, (spine$) => eval(spine$)), false`;
    session.post('Debugger.setBreakpoint', { location: { scriptId, lineNumber: line - 1 }, condition }, () => {});
  });
});
session.post('Debugger.enable');
