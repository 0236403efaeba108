const x = require('../src/broken');
