// @fastify/rate-limit with a budget for each Authorization value.
// Usage: node server.js PORT LIMIT WINDOW_SECONDS
import rateLimit from "@fastify/rate-limit";
import fastify from "fastify";

const [port, max, windowSeconds] = process.argv.slice(2).map(Number);

const app = fastify();
await app.register(rateLimit, {
  max,
  timeWindow: windowSeconds * 1000,
  keyGenerator: (request) => request.headers.authorization ?? "",
});
app.get("/", (_request, reply) => {
  reply.code(204).send();
});
await app.listen({ port, host: "127.0.0.1" });
