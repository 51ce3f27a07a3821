# From the top of the clone: docker compose --env-file .env -f deploy/compose.yaml up --build
name: tajo

x-tajo: &tajo
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  env_file: ../.env
  environment:
    TAJO_DATABASE_URL: postgresql://tajo@postgres/tajo
    PGPASSWORD: ${POSTGRES_PASSWORD:?put a long random POSTGRES_PASSWORD in .env}
    TAJO_SYNCS: /opt/tajo/syncs
    CELERY_BROKER_URL: redis://redis
    CELERY_RESULT_BACKEND: redis://redis
  volumes: ["../syncs:/opt/tajo/syncs:ro"]
  # The webserver goes first, since it creates Dagster's tables.
  depends_on:
    webserver: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tajo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U tajo
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped

  webserver:
    <<: *tajo
    command: dagster-webserver --host 0.0.0.0 --port 3000
    # The UI has no login, so only this machine may reach it.
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    healthcheck:
      test: python -c "import socket; socket.create_connection(('127.0.0.1', 3000))"
      interval: 5s
      start_period: 1m

  daemon:
    <<: *tajo
    command: dagster-daemon run

  # Together they have dagster.yaml's eight run slots. Each run gets a fresh process.
  worker:
    <<: *tajo
    command: celery -A dagster_celery.app worker -Q dagster --concurrency 4 --max-tasks-per-child 1
    scale: 2

volumes:
  postgres:
