# Two replicas on PostgreSQL, with Redis or etcd for the locks. Settings and
# secrets go in a .env file beside this one; see docs/install.md.
name: voucherd

x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file:
    - path: .env
      required: false
  environment:
    VOUCHERD_DATABASE: postgres://voucherd@postgres/voucherd?sslmode=disable
    # Outside the URL, a password needs no percent-encoding.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in deploy/.env; `openssl rand -hex 32` makes one}
    VOUCHERD_JWT_SECRET: ${VOUCHERD_JWT_SECRET:?set it in deploy/.env; `openssl rand -hex 32` makes one}
    # A profile, its service and its URL scheme have the same name.
    VOUCHERD_LOCK: ${COMPOSE_PROFILES:?set it to redis or etcd in deploy/.env}://${COMPOSE_PROFILES:-}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy, required: false}
    etcd: {condition: service_healthy, required: false}
  networks: [default, storage]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Requests in flight get 20 s to finish.
  stop_grace_period: 30s
  restart: unless-stopped

services:
  replica-1:
    <<: *replica
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:8081:8081"]

  replica-2:
    <<: *replica
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:8082:8081"]

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: voucherd
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=voucherd]
      interval: 2s
      start_period: 1m
    networks: [storage]
    restart: unless-stopped

  redis:
    profiles: [redis]
    image: redis:7-alpine
    # Locks last seconds, so nothing is saved, and none may be evicted.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction, --protected-mode, "no"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 1m
    networks: [storage]
    restart: unless-stopped

  etcd:
    profiles: [etcd]
    image: gcr.io/etcd-development/etcd:v3.7.5
    command:
      - etcd
      - --data-dir=/var/lib/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      # Without compaction, lock traffic alone fills etcd's quota.
      - --auto-compaction-mode=revision
      - --auto-compaction-retention=10000
    volumes: ["etcd:/var/lib/etcd"]
    healthcheck:
      test: [CMD, etcdctl, endpoint, health]
      interval: 2s
      start_period: 1m
    networks: [storage]
    restart: unless-stopped

networks:
  # Redis and etcd have no password, so only the replicas may join them here.
  storage: {internal: true}

volumes:
  postgres:
  etcd:
