# Two nodes behind nginx, with PostgreSQL and Redis. See docs/several-nodes.md.
name: paceline

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    PACELINE_DATABASE: postgres://paceline@postgres/paceline
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose one in deploy/.env}
    PACELINE_REDIS: redis://redis
    PACELINE_ADMIN_TOKEN: ${PACELINE_ADMIN_TOKEN:?choose one in deploy/.env}
    PACELINE_PUBLIC_URL: ${PACELINE_PUBLIC_URL:-http://localhost:8080}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  node1: *node
  node2: *node

  proxy:
    image: nginx:1.28
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    # nginx looks the nodes up when it starts, so it restarts when they are replaced.
    depends_on:
      node1: {condition: service_healthy, restart: true}
      node2: {condition: service_healthy, restart: true}
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: paceline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the image's first start runs a server on its Unix socket alone and then restarts it.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, paceline]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7.2
    # Budgets then outlive a restart, which matters for windows of a day or a month.
    command: [redis-server, --save, "60 1"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
  redis:
