function add(a, b) {
  return a - b;
}
function first(items) {
  return items[0].name;
}
module.exports = { add, first };
