// An HTTP server on loopback. Prints its port.
const crypto = require('crypto');
const http = require('http');

class Catalogue {
  constructor(size) {
    this.items = Array.from({length: size}, (_, id) => ({id, name: `item ${id * 7919 % 1000}`, price: id % 97}));
  }

  search(word) {
    return this.items.filter((item) => item.name.includes(word)).sort((a, b) => a.price - b.price);
  }
}

const catalogue = new Catalogue(300);

async function answer(request) {
  const url = new URL(request.url, 'http://localhost');
  await null;
  return JSON.stringify(catalogue.search(url.searchParams.get('q').replace(/\W+/g, ' ')));
}

const server = http.createServer(async (request, response) => {
  const body = await answer(request);
  response.setHeader('ETag', crypto.createHash('sha1').update(body).digest('base64'));
  response.end(body);
});
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
