const { add, first } = require('../src/calc');
describe('calc', () => {
  it('adds', () => {
    expect(add(2, 3)).toBe(5);
  });
  it('adds zero', () => {
    expect(add(2, 0)).toBe(2);
  });
  it.skip('later', () => {});
});
test('first name', () => {
  expect(first([])).toEqual('a');
});
test('lists', () => {
  expect([add(1, 1), 3]).toEqual([2, 3]);
});
test('waits', () => new Promise(() => {}), 200);
