// Counts how often each of the project's lines runs, with V8's own counters, and writes LCOV.
// The inspector sees what was really compiled, so a source map works whoever made it.
'use strict';
const { appendFileSync, readFileSync } = require('fs');
const { SourceMap } = require('module');
const path = require('path');
const { fileURLToPath, pathToFileURL } = require('url');
const { root, scratch } = require('./check.cjs');

const session = new (require('inspector').Session)();
const scripts = new Map();

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = result)); // answered at once
  return answer;
}

function fileOf(name) {
  const plain = name.replace(/\?.*/, '');
  return plain.startsWith('file://') ? fileURLToPath(plain) : plain;
}

function isOurs(file) {
  return file.startsWith(root + path.sep) && !file.includes(`${path.sep}node_modules${path.sep}`);
}

// Gives the file and line of a place in the compiled text.
function locator(file, mapUrl) {
  if (!mapUrl) return (row) => [file, row + 1];
  const inline = /^data:[^,]*base64,(.*)/s.exec(mapUrl);
  const mapFile = inline ? file : fileURLToPath(new URL(mapUrl, pathToFileURL(file)));
  const payload = JSON.parse(inline ? Buffer.from(inline[1], 'base64') : readFileSync(mapFile));
  const map = new SourceMap(payload);
  const isItself = inline && payload.sources.length === 1 && path.basename(payload.sources[0]) === path.basename(file);
  return (row, column) => {
    const entry = map.findEntry(row, column);
    if (entry.generatedLine !== row || !entry.originalSource) return [];
    const source = path.resolve(path.dirname(mapFile), fileOf(payload.sourceRoot || ''), fileOf(entry.originalSource));
    return [isItself ? file : source, entry.originalLine + 1];
  };
}

function linesOf({ scriptId, functions }) {
  const { file, mapUrl } = scripts.get(scriptId);
  const text = ask('Debugger.getScriptSource', { scriptId }).scriptSource;
  const counts = new Uint32Array(text.length);
  const ranges = functions.flatMap((each) => each.ranges);
  // The narrowest range around a place has its count.
  ranges.sort((a, b) => b.endOffset - b.startOffset - (a.endOffset - a.startOffset));
  for (const { count, startOffset, endOffset } of ranges) counts.fill(count, startOffset, endOffset);
  const place = locator(file, mapUrl);
  const lines = new Map();
  let offset = 0;
  text.split('\n').forEach((line, row) => {
    for (const word of /^\s*(\/[/*]|\*)/.test(line) ? [] : line.matchAll(/[\w$]+/g)) {
      const count = counts[offset + word.index];
      const [source, number] = count ? place(row, word.index) : [];
      const key = `SF:${source}\nDA:${number}`;
      if (source && isOurs(source)) lines.set(key, Math.max(count, lines.get(key) || 0));
    }
    offset += line.length + 1;
  });
  return [...lines].map(([key, count]) => `${key},${count}\n`).join('');
}

function write() {
  for (const script of ask('Profiler.takePreciseCoverage').result) {
    try {
      if (scripts.has(script.scriptId)) appendFileSync(path.join(scratch, 'node.lcov'), linesOf(script));
    } catch (error) {
      // A missing or broken source map costs only that file's counts.
    }
  }
}

session.connect();
session.on('Debugger.scriptParsed', ({ params: { scriptId, url, sourceMapURL } }) => {
  if (isOurs(fileOf(url))) scripts.set(scriptId, { file: fileOf(url), mapUrl: sourceMapURL });
});
ask('Debugger.enable');
ask('Debugger.setSkipAllPauses', { skip: true });
ask('Profiler.enable');
ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
// Tests often run from an exit handler, and a pool ends its workers with a signal.
const { reallyExit, emit } = process;
process.emit = function (event, ...given) {
  try {
    return emit.call(this, event, ...given);
  } finally {
    if (event === 'exit') write();
  }
};
process.reallyExit = (code) => {
  write();
  reallyExit.call(process, code);
};
if (process.send) process.on('SIGTERM', () => process.reallyExit(143));
