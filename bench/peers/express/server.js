// express-rate-limit with a budget for each Authorization value.
// Usage: node server.js PORT LIMIT WINDOW_SECONDS draft-6|legacy
import express from "express";
import { rateLimit } from "express-rate-limit";

const [port, limit, windowSeconds] = process.argv.slice(2).map(Number);
const legacyHeaders = process.argv[5] === "legacy";

/** @type {Map<string, number>} */
const refusals = new Map();

/** @param {import("express").Request} request */
const keyOf = (request) => request.get("authorization") ?? "";

const app = express();

// The server keeps the count, so that a client cannot hide the refusals that it retried.
app.get("/refusals", (request, response) => {
  response.json(refusals.get(keyOf(request)) ?? 0);
});

app.use(
  rateLimit({
    limit,
    windowMs: windowSeconds * 1000,
    standardHeaders: legacyHeaders ? false : "draft-6",
    legacyHeaders,
    keyGenerator: keyOf,
    handler(request, response) {
      refusals.set(keyOf(request), (refusals.get(keyOf(request)) ?? 0) + 1);
      response.status(429).json({ error: "rate_limit" });
    },
  }),
);

app.get("/items", (_request, response) => {
  response.json({ ok: true });
});

app.listen(port, "127.0.0.1");
