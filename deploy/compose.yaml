# An example: this project's tests do not run it. Two servers share one store; put a proxy that does TLS in
# front of ports 8321 and 8322 (docs/guides/server.md). In this folder:
#
#   (umask 077; for name in DATA_PASSWORD KEYS_PASSWORD MASTER_KEY; do echo "$name=$(openssl rand -hex 32)"; done > .env)
#   echo PUBLIC_URL=https://memdesk.example.com >> .env
#   docker compose up --detach --build
#   docker compose exec one memdesk token create ravi --role admin
#
# Keep a copy of MASTER_KEY elsewhere, and leave it out of the backups of both volumes.

x-server: &server
  build: { context: .., dockerfile: deploy/Containerfile }
  command: ["serve", "--host", "0.0.0.0", "--url", "${PUBLIC_URL:?}", "--allow-host", "127.0.0.1"]
  environment:
    MEMDESK_DATABASE_URL: postgresql://memdesk:${DATA_PASSWORD:?}@data/memdesk
    MEMDESK_KEYS: postgresql://memdesk:${KEYS_PASSWORD:?}@keys/memdesk
    MEMDESK_MASTER_KEY_FILE: /run/secrets/master_key
  secrets: [master_key]
  depends_on:
    data: { condition: service_healthy }
    keys: { condition: service_healthy }
  restart: unless-stopped

x-database: &database
  image: postgres:15
  healthcheck:
    test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "memdesk"]
    interval: 5s
  restart: unless-stopped

services:
  one:
    <<: *server
    ports: ["127.0.0.1:8321:8321"]
  two:
    <<: *server
    ports: ["127.0.0.1:8322:8321"]
  data:
    <<: *database
    environment: { POSTGRES_USER: memdesk, POSTGRES_PASSWORD: "${DATA_PASSWORD:?}" }
    volumes: ["data:/var/lib/postgresql/data"]
  keys:
    <<: *database
    environment: { POSTGRES_USER: memdesk, POSTGRES_PASSWORD: "${KEYS_PASSWORD:?}" }
    volumes: ["keys:/var/lib/postgresql/data"]

secrets:
  master_key: { environment: MASTER_KEY }

volumes:
  data:
  keys:
