import '../src/broken';
