test('fine', () => {console.log('hi')});
