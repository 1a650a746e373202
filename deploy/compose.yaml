# Needs .env and hitl.yaml in this folder: see docs/guides/deploy.md.
name: hitl

services:
  hitl:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # /metrics stays closed unless this has HITL_METRICS_TOKEN.
    env_file: .env
    environment:
      # These win over .env, which may have been written for a server outside a container.
      HITL_HOST: 0.0.0.0
      HITL_PORT: "8470"
      HITL_CONFIG: /etc/hitl/hitl.yaml
      HITL_DATABASE_URL: postgresql://hitl@postgres/hitl
      # Not in the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, for example from `openssl rand -hex 24`}
    ports:
      - 127.0.0.1:8470:8470
    volumes:
      - type: bind
        source: ./hitl.yaml
        target: /etc/hitl/hitl.yaml
        read_only: true
        bind:
          create_host_path: false
      - backups:/var/lib/hitl
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: hitl
      POSTGRES_DB: hitl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, for example from `openssl rand -hex 24`}
      POSTGRES_INITDB_ARGS: --encoding=UTF8
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP: while the database is first being made, a temporary server answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hitl, --dbname=hitl]
      interval: 5s
      start_period: 60s
    shm_size: 256m
    restart: unless-stopped

volumes:
  backups:
  postgres:
