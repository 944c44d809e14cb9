# docker compose up                   The first start prints an admin key, unless LEADTIME_ADMIN_KEY is set.
# docker compose up --scale worker=4  Four jobs at once.
name: leadtime

x-logging: &logging
  driver: json-file
  options:
    max-size: 20m
    max-file: "5"

x-leadtime: &leadtime
  logging: *logging
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  volumes:
    - socket:/var/run/postgresql
  depends_on:
    postgres:
      condition: service_healthy

# LEADTIME_* settings for the API and the workers alike.
x-settings: &settings
  LEADTIME_DATABASE_URL: postgresql://leadtime@/leadtime?host=/var/run/postgresql
  LEADTIME_SOURCES: ${LEADTIME_SOURCES:-}
  LEADTIME_WEBHOOK_URL: ${LEADTIME_WEBHOOK_URL:-}
  LEADTIME_WEBHOOK_SECRET: ${LEADTIME_WEBHOOK_SECRET:-}

services:
  api:
    <<: *leadtime
    command: ["serve", "--host", "0.0.0.0", "--workers", "0"]
    # Half of it, up to 4 GiB, is the budget for requests in flight.
    mem_limit: ${LEADTIME_API_MEMORY:-8g}
    environment:
      <<: *settings
      LEADTIME_ADMIN_KEY: ${LEADTIME_ADMIN_KEY:-}
    ports:
      - "127.0.0.1:${LEADTIME_PORT:-8000}:8000"

  worker:
    <<: *leadtime
    command: ["worker"]
    mem_limit: ${LEADTIME_WORKER_MEMORY:-8g}
    environment:
      <<: *settings
      # Containers cannot see each other, so each would take every core.
      LEADTIME_TRAIN_THREADS: ${LEADTIME_TRAIN_THREADS:-1}
    healthcheck:
      disable: true

  # It is on no network. Only containers that mount its socket can reach it, so it has no password to leak.
  postgres:
    image: postgres:17
    # A worker keeps about ten connections, so the default of 100 would end at eight workers.
    command: ["postgres", "-c", "max_connections=500"]
    restart: unless-stopped
    network_mode: none
    logging: *logging
    mem_limit: ${LEADTIME_POSTGRES_MEMORY:-4g}
    shm_size: 256mb
    environment:
      POSTGRES_USER: leadtime
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - data:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over TCP, because the server that first creates the database listens on the socket alone.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=leadtime"]
      interval: 2s
      retries: 60

volumes:
  data:
  socket:
