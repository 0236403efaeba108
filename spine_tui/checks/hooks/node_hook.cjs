// Node loads this into every process of a check, through NODE_OPTIONS. It spots the test runner,
// however the project's scripts start it, and has it report to the scratch folder.
'use strict';
const fs = require('fs');
const path = require('path');

const NESTED = 'SPINE_CHECK_NESTED'; // set once a runner has begun: those below are the tests' own
const main = (process.argv[1] || '').replace(/\\/g, '/');

function realMain() {
  try {
    return fs.realpathSync(main);
  } catch (error) {
    return main;
  }
}

function dropOptions(pattern, takesValue) {
  for (let at = process.argv.length - 1; at > 1; at--) {
    const [name, value] = process.argv[at].split('=');
    if (pattern.test(name)) process.argv.splice(at, takesValue && value === undefined ? 2 : 1);
  }
}

function addOptions(...options) {
  const end = process.argv.indexOf('--', 2);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

function reportFile({ scratch }) {
  const file = path.join(scratch, `jest-${process.pid}.json`);
  fs.writeFileSync(file, ''); // left empty, it says that the runner never finished
  return file;
}

// Jest and Vitest match a test's titles, joined.
function selection({ only, escaped }, asFilter) {
  const ids = only.map((id) => id.split(' > '));
  const files = [...new Set(ids.map(([file]) => asFilter(file)))];
  if (!ids.length || ids.some((id) => id.length < 2)) return files;
  dropOptions(/^(-t|--testNamePattern)$/, true);
  const names = ids.map((id) => id.slice(1).map(escaped).join('( | > )'));
  return [...files, `--testNamePattern=(^| )(${names.join('|')})$`];
}

function jest(check) {
  dropOptions(/^--outputFile$/, true);
  dropOptions(/^--(watch|watchAll|json)$/);
  addOptions('--json', '--watchAll=false', `--outputFile=${reportFile(check)}`);
  if (check.only.length) {
    dropOptions(/^--(coverage|collectCoverage)$/);
    addOptions('--coverage=false', ...selection(check, check.escaped));
  }
  const hasWorkers = process.argv.some((word) => /^(-[iw]|--(maxWorkers|runInBand))/.test(word));
  if (check.trace && !hasWorkers) addOptions('--runInBand');
}

function vitest(check) {
  dropOptions(/^--(outputFile(\.\w+)?|reporter)$/, true);
  dropOptions(/^(-w|--watch|--run|--ui)$/);
  const file = `--outputFile.json=${reportFile(check)}`;
  addOptions('--run', '--reporter=default', '--reporter=json', file);
  if (check.only.length) {
    dropOptions(/^--coverage(\.enabled)?$/);
    addOptions('--coverage.enabled=false', ...selection(check, String));
  }
  if (check.trace) { // a thread is ended with no chance to hand over its counts
    dropOptions(/^--pool$/, true);
    addOptions('--pool=forks');
  }
}

function mocha() {
  dropOptions(/^(-R|--reporter)$/, true);
  addOptions('--reporter', path.join(__dirname, 'node/mocha.cjs'));
}

// Node has read its own options by now, so it is started again with more.
function nodeTest(check) {
  const own = process.execArgv.join('\0').replace(/--test-reporter(-destination)?[=\0][^\0]*/g, '');
  const reporter = require('url').pathToFileURL(path.join(__dirname, 'node/node_test.cjs'));
  const run = (titles) => {
    const options = [
      ...own.split('\0').filter((word) => word && !(check.only.length && /-coverage/.test(word))),
      ...['spec', reporter.href].map((name) => `--test-reporter=${name}`),
      ...['stdout', 'stderr'].map((name) => `--test-reporter-destination=${name}`),
      ...[...new Set(titles)].map((title) => `--test-name-pattern=^${check.escaped(title)}$`),
    ];
    check.record('began');
    const words = [...options, ...process.argv.slice(1)];
    return require('child_process').spawnSync(process.execPath, words, { stdio: 'inherit' }).status;
  };
  const ids = check.only.some((id) => fs.existsSync(id)) ? [] : check.only.map((id) => id.split(' > '));
  let status = run(ids.map((titles) => titles[titles.length - 1]));
  // A subtest runs only if the test around it is asked for too.
  if (ids.some((titles) => titles.length > 1 && !check.wasRecorded(titles.join(' > ')))) {
    status = run(ids.flat());
  }
  process.exit(status === null ? 1 : status);
}

function startsNodeTest() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major * 100 + minor < 1815) return false; // no reporters yet
  if (process.execArgv.includes('--test')) return true;
  const isOurs = !main.includes('/node_modules/') && /\.[cm]?[jt]s$/.test(main);
  const text = isOurs && fs.existsSync(main) ? fs.readFileSync(main, 'utf8') : '';
  return /['"]node:test['"]/.test(text) && /\b(test|it|describe)['")]*\(['"`]/.test(text);
}

const RUNNERS = [
  [/\/node_modules\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/, jest],
  [/\/node_modules\/vitest\/vitest\.mjs$/, vitest],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/, mocha],
];

if (process.env.SPINE_CHECK_SCRATCH && require('worker_threads').isMainThread) {
  const check = require('./node/check.cjs');
  if (!process.env[NESTED]) {
    const program = realMain();
    const [, start] = RUNNERS.find(([pattern]) => pattern.test(program)) || [];
    if (start || startsNodeTest()) {
      process.env[NESTED] = '1';
      (start || nodeTest)(check);
    } else {
      require('./node/tape.cjs');
    }
  }
  const runsNoTests = process.execArgv.includes('--test'); // it only starts a process for each file
  if (!runsNoTests && !/\/(npm|npx|pnpm|yarn|tsc|eslint)(-cli)?(\.c?js)?$/.test(main)) {
    if (check.trace) require('./node/coverage.cjs');
    if (check.logpoints.length) require('./node/logpoints.cjs');
  }
}
