# What ../compose.yaml and ../shards/compose.yaml have in common. The variables' values are in each one's .env.
services:
  node:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      args:
        BASE: ${MAYFLY_BASE}
    # All of them, so that `mayfly drill --compose` can re-create a container just as it was.
    environment:
      MAYFLY_BASE: ${MAYFLY_BASE}
      MAYFLY_PORTS: ${MAYFLY_PORTS}
      MAYFLY_MAXMEMORY: ${MAYFLY_MAXMEMORY}
      MAYFLY_CONTAINER_MEMORY: ${MAYFLY_CONTAINER_MEMORY}
      MAYFLY_PASSWORD: ${MAYFLY_PASSWORD:-}
      MAYFLY_SETTINGS: ${MAYFLY_SETTINGS:-}
    labels:
      mayfly.node: "yes"
    volumes:
      - secrets:/secrets
      - monitoring:/monitoring
    mem_limit: ${MAYFLY_CONTAINER_MEMORY}
    memswap_limit: ${MAYFLY_CONTAINER_MEMORY}
    restart: unless-stopped
    stop_grace_period: 5m # For the stop file. It is not waited out.
    dns: 127.0.0.1 # None beyond Docker's own, so a stopped node's name cannot lead to a stranger.
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    logging:
      driver: local

  prometheus:
    image: ${MAYFLY_PROMETHEUS_IMAGE}
    ports: ["127.0.0.1:9${MAYFLY_PORTS}0:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus:/etc/prometheus/mayfly:ro
      - monitoring:/monitoring:ro
      - prometheus:/prometheus
    networks: [cluster, published]
    restart: unless-stopped
    dns: 127.0.0.1
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
