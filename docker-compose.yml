# PostgreSQL, the API and any number of workers. docs/install.md has the three commands that set it up.
name: meterwatch

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 1m

x-meterwatch: &meterwatch
  <<: *hardened
  build: .
  init: true
  # Also hands over the secrets that meterwatch.toml refers to.
  env_file:
    - path: .env
      required: false
  environment:
    METERWATCH_DATABASE_URL: postgresql+psycopg://meterwatch:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@database/meterwatch
    METERWATCH_ADMIN_TOKEN: ${METERWATCH_ADMIN_TOKEN:?set it in .env}
    METERWATCH_CONFIG: /etc/meterwatch/meterwatch.toml
  volumes:
    - type: bind
      source: ./meterwatch.toml
      target: /etc/meterwatch/meterwatch.toml
      read_only: true
      bind:
        create_host_path: false

services:
  database:
    <<: *hardened
    image: postgres:18
    user: postgres
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: meterwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to letters and digits}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=meterwatch]
      interval: 5s
      start_period: 1m

  api:
    <<: *meterwatch
    command: [meterwatch, serve, --host, 0.0.0.0, --workers, "0", --config, /etc/meterwatch/meterwatch.toml]
    ports:
      - ${PUBLISH:-127.0.0.1:8000}:8000
    # Its health check is the image's, which asks /healthz/api: /healthz would wait for the workers.
    depends_on:
      database:
        condition: service_healthy

  worker:
    <<: *meterwatch
    command: [meterwatch, worker, --config, /etc/meterwatch/meterwatch.toml]
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, meterwatch, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 2m
    depends_on:
      api:
        condition: service_healthy

volumes:
  database:
