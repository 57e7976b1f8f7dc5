// Prints the decisions a second of rate-limiter-flexible on ioredis.
// Usage: node flexible.js URL PIPELINING CALLERS KEYS SECONDS, where PIPELINING is "on" or "off"
import { Redis } from "ioredis";
import { RateLimiterRedis } from "rate-limiter-flexible";

const [url, pipelining] = process.argv.slice(2);
const [callers, keyCount, seconds] = process.argv.slice(4).map(Number);

const redis = new Redis(url, { enableAutoPipelining: pipelining === "on" });
const limiter = new RateLimiterRedis({ storeClient: redis, points: 1_000_000, duration: 60 });
const keys = Array.from({ length: keyCount }, (_, key) => String(key));

/** @param {number} milliseconds */
async function rate(milliseconds) {
  const started = performance.now();
  let decisions = 0;
  const caller = async () => {
    while (performance.now() - started < milliseconds) {
      await limiter.consume(keys[Math.floor(Math.random() * keys.length)]);
      decisions += 1;
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return (decisions * 1000) / (performance.now() - started);
}

// The first run lets the compiler warm up.
await rate(500);
console.log(Math.round(await rate(seconds * 1000)));
redis.disconnect();
