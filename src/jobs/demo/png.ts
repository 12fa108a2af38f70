import { deflateSync, gzipSync } from 'node:zlib';

const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');

function chunk(type: string, data: Buffer): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  bytes.writeUInt32BE(data.length);
  // zlib.crc32 needs Node 20.15. A gzip trailer holds the same checksum.
  const gzipped = gzipSync(bytes.subarray(4, -4));
  bytes.writeUInt32BE(gzipped.readUInt32LE(gzipped.length - 8), bytes.length - 4);
  return bytes;
}

/** An 8-bit RGB picture. `colourAt` gives 0xRRGGBB. */
export function drawPng(width: number, height: number, colourAt: (x: number, y: number) => number): Buffer {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  // Each row starts with its filter, 0 for none.
  const rowBytes = 1 + 3 * width;
  const rows = Buffer.alloc(height * rowBytes);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) rows.writeUIntBE(colourAt(x, y), y * rowBytes + 1 + 3 * x, 3);
  }
  const chunks = [chunk('IHDR', header), chunk('IDAT', deflateSync(rows)), chunk('IEND', Buffer.alloc(0))];
  return Buffer.concat([SIGNATURE, ...chunks]);
}
