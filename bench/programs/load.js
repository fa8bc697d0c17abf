// load.js PORT: keeps eight connections to server.js busy, with little work of its own.
const net = require('net');

for (let i = 0; i < 8; i++) {
  const socket = net.connect(+process.argv[2], '127.0.0.1');
  const ask = () => socket.write(`GET /search?q=${Math.floor(Math.random() * 30)} HTTP/1.1\r\nHost: shop\r\n\r\n`);
  socket.on('connect', ask).on('data', ask).on('error', () => process.exit());
}
