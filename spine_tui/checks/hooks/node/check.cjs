// What the check asks for, and the file in which results are written down as they happen.
'use strict';
const { appendFileSync, existsSync, readFileSync } = require('fs');
const path = require('path');

const scratch = process.env.SPINE_CHECK_SCRATCH;
const events = path.join(scratch, 'node-records');
const { stringify } = JSON; // tests put fakes in place of such things
const launch = JSON.parse(readFileSync(path.join(scratch, 'launch.json'), 'utf8'));

function record(event, id = '', fields = {}) {
  appendFileSync(events, `\n${stringify({ event, id, ...fields })}\n`);
}

function recordFailure(id, error, isTest = true) {
  const { stack, name = 'Error', message = error } = Object(error);
  const text = `${name}: ${message}`.slice(0, 4000);
  record('failed', id, { error: text, stack: String(stack || '').slice(-20000), is_test: isTest });
}

module.exports = {
  ...launch,
  scratch,
  record,
  recordFailure,
  escaped: (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'),
  wasRecorded: (id) => existsSync(events) && readFileSync(events, 'utf8').includes(`"id":${stringify(id)}`),
};
