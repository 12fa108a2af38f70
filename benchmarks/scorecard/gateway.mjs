// A reverse proxy in front of the simulated server, for the faults that lie between client and server.
import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import { Transform } from 'node:stream';
import { text } from 'node:stream/consumers';

const page = (status) => `<html><head><title>${status}</title></head><body><hr><center>nginx</center></body></html>`;

function buffer(bytes) {
  let held = Buffer.alloc(0);
  return new Transform({
    transform(chunk, _, done) {
      held = Buffer.concat([held, chunk]);
      const full = held.length - (held.length % bytes);
      if (full > 0) this.push(held.subarray(0, full));
      held = held.subarray(full);
      done();
    },
    flush: (done) => done(null, held),
  });
}

/**
 * With `bufferBytes` it passes a reply on only in blocks of that size, and with `copies` it sends that many of each
 * request, all but one on another client's behalf.
 * `sockets` caps the pool, `body` is merged over each request, `timeoutMs` ends a reply that has lasted so long, and
 * the measured requests at the positions in `refuse` get `status`. `onStrike` takes the id of each one that it fails.
 */
export async function startGateway(upstream, settings, onStrike) {
  const { sockets, body, timeoutMs, refuse = [], status, bufferBytes, copies = 1 } = settings;
  const pool = new Agent({ keepAlive: true, maxSockets: sockets });
  const server = createServer(async (incoming, response) => {
    const id = incoming.headers['x-request-id'];
    const generates = incoming.url.endsWith('completions');
    function fail(code) {
      onStrike(id);
      if (response.headersSent) response.destroy();
      else response.writeHead(code, { 'content-type': 'text/html', server: 'nginx' }).end(page(code));
    }
    let sent = await text(incoming).catch(() => '');
    if (generates && refuse.some((index) => id === `r${index}`)) return fail(status);
    if (generates && body && sent) sent = JSON.stringify({ ...JSON.parse(sent), ...body });

    const headers = { ...incoming.headers, 'content-length': Buffer.byteLength(sent) };
    const options = { method: incoming.method, headers, agent: generates && pool };
    const outgoing = request(upstream + incoming.url, options, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.socket?.destroySoon());
      (generates && bufferBytes ? reply.pipe(buffer(bufferBytes)) : reply).pipe(response);
    });
    outgoing.on('error', () => response.destroy()).end(sent);
    for (let copy = 1; generates && copy < copies; copy++) {
      const own = { ...options, headers: { ...headers, 'x-request-id': `other-${copy}-${id}` } };
      // A salt of its own keeps the copy from warming the prefix cache for the original.
      const salted = JSON.stringify({ ...JSON.parse(sent), cache_salt: `other-${copy}` });
      own.headers['content-length'] = Buffer.byteLength(salted);
      request(upstream + incoming.url, own, (reply) => reply.on('error', () => {}).resume())
        .on('error', () => {})
        .end(salted);
    }
    const timer = generates && timeoutMs ? setTimeout(fail, timeoutMs, 504) : undefined;
    response.once('close', () => {
      clearTimeout(timer);
      if (!response.writableFinished) outgoing.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
      pool.destroy();
    },
  };
}
