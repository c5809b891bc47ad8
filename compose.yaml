# Needs a file named .env beside it, as docs/deploying.md describes.
name: budgetbrake

x-logging: &logging
  driver: local

x-budgetbrake: &budgetbrake
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  logging: *logging
  depends_on:
    postgres:
      condition: service_healthy
  # Any other setting goes in that file too.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://budgetbrake:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/budgetbrake
    BUDGETBRAKE_SECRET: ${BUDGETBRAKE_SECRET:?Set it in .env}
    BUDGETBRAKE_URL: ${BUDGETBRAKE_URL:-http://127.0.0.1:3000}
    PORT: '3000'

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    logging: *logging
    environment:
      POSTGRES_USER: budgetbrake
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since a new database first runs on its socket alone, and then restarts.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=budgetbrake]
      interval: 5s
      retries: 12

  server:
    <<: *budgetbrake
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:3000:3000

  indexer:
    <<: *budgetbrake
    command: [indexer]
    # It listens on no port. The servers' metrics show its lag.
    healthcheck:
      disable: true

volumes:
  postgres:
