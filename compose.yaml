# Needs a file named .env beside it, as docs/deploying.md describes.
name: budgetbrake

x-logging: &logging
  driver: local

x-image: &image
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  logging: *logging

x-budgetbrake: &budgetbrake
  <<: *image
  depends_on:
    postgres:
      condition: service_healthy
  # Any other setting goes in that file too.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://budgetbrake:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/budgetbrake
    BUDGETBRAKE_SECRET: ${BUDGETBRAKE_SECRET:?Set it in .env}
    BUDGETBRAKE_URL: ${BUDGETBRAKE_URL:-http://127.0.0.1:3000}
    BUDGETBRAKE_GATEWAY_URL: ${BUDGETBRAKE_GATEWAY_URL:-http://127.0.0.1:3001}
    # Only the gateway gets the phrase.
    BUDGETBRAKE_GATEWAY_PHRASE: ''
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

  # Leaves a gateway key in the gateway's volume, and ends.
  gateway-key:
    <<: *budgetbrake
    command: [gateway-keys, create, Compose, --save]
    restart: 'no'
    volumes:
      - gateway:/data

  gateway:
    <<: *image
    command: [gateway, --host, 0.0.0.0, --port, '3001']
    depends_on:
      gateway-key:
        condition: service_completed_successfully
      server:
        condition: service_healthy
    # Not the whole of .env, which has the database's password and the server's secret.
    environment:
      BUDGETBRAKE_URL: http://server:3000
      BUDGETBRAKE_GATEWAY_URL: ${BUDGETBRAKE_GATEWAY_URL:-http://127.0.0.1:3001}
      BUDGETBRAKE_GATEWAY_PHRASE: ${BUDGETBRAKE_GATEWAY_PHRASE:-}
      BUDGETBRAKE_GATEWAY_RESPONSES_MB: ${BUDGETBRAKE_GATEWAY_RESPONSES_MB:-}
      BUDGETBRAKE_GATEWAY_AGENT_RESPONSES_MB: ${BUDGETBRAKE_GATEWAY_AGENT_RESPONSES_MB:-}
      BUDGETBRAKE_GATEWAY_AGENT_REQUESTS: ${BUDGETBRAKE_GATEWAY_AGENT_REQUESTS:-}
      BUDGETBRAKE_ALLOWED_HOSTS: ${BUDGETBRAKE_ALLOWED_HOSTS:-}
      BUDGETBRAKE_ALLOW_PUBLIC_HOSTS: ${BUDGETBRAKE_ALLOW_PUBLIC_HOSTS:-}
      BUDGETBRAKE_LOG_LEVEL: ${BUDGETBRAKE_LOG_LEVEL:-}
      BUDGETBRAKE_METRICS_TOKEN: ${BUDGETBRAKE_METRICS_TOKEN:-}
      BUDGETBRAKE_DRAIN_SECONDS: ${BUDGETBRAKE_DRAIN_SECONDS:-}
      BUDGETBRAKE_RPC_BASE: ${BUDGETBRAKE_RPC_BASE:-}
      BUDGETBRAKE_RPC_BASE_SEPOLIA: ${BUDGETBRAKE_RPC_BASE_SEPOLIA:-}
      BUDGETBRAKE_RPC_TEMPO: ${BUDGETBRAKE_RPC_TEMPO:-}
      BUDGETBRAKE_RPC_TEMPO_MODERATO: ${BUDGETBRAKE_RPC_TEMPO_MODERATO:-}
      HTTPS_PROXY: ${HTTPS_PROXY:-}
      NO_PROXY: ${NO_PROXY:-}
      # For the image's health check.
      PORT: '3001'
    # It holds the recovery phrase.
    volumes:
      - gateway:/data
    ports:
      - 127.0.0.1:3001:3001

volumes:
  postgres:
  gateway:
