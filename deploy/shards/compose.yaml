# Three shards, each a primary and a replica: `docker compose up` in this folder. See .env, and docs/compose.md.
x-node: &node
  extends: {file: ../compose/services.yaml, service: node}
  command: >-
    --peers mayfly1:7${MAYFLY_PORTS}1 mayfly2:7${MAYFLY_PORTS}2 mayfly3:7${MAYFLY_PORTS}3
    mayfly4:7${MAYFLY_PORTS}4 mayfly5:7${MAYFLY_PORTS}5 mayfly6:7${MAYFLY_PORTS}6
    --cluster-enabled yes --shards 3 --primary-port 6379
    --maxmemory ${MAYFLY_MAXMEMORY} --maxmemory-policy allkeys-adaptive --maxmemory-clients 128mb

services:
  node1:
    <<: *node
    environment: {MAYFLY_HOST: mayfly1, MAYFLY_PORT: "7${MAYFLY_PORTS}1"}
    networks: {cluster: {aliases: [mayfly1, mayfly]}, published: {}}
    volumes: ["node1:/data"]
    ports:
      - 127.0.0.1:7${MAYFLY_PORTS}1:7${MAYFLY_PORTS}1
      - 127.0.0.1:9${MAYFLY_PORTS}1:9${MAYFLY_PORTS}1

  node2:
    <<: *node
    environment: {MAYFLY_HOST: mayfly2, MAYFLY_PORT: "7${MAYFLY_PORTS}2"}
    networks: {cluster: {aliases: [mayfly2, mayfly]}, published: {}}
    volumes: ["node2:/data"]
    ports:
      - 127.0.0.1:7${MAYFLY_PORTS}2:7${MAYFLY_PORTS}2
      - 127.0.0.1:9${MAYFLY_PORTS}2:9${MAYFLY_PORTS}2

  node3:
    <<: *node
    environment: {MAYFLY_HOST: mayfly3, MAYFLY_PORT: "7${MAYFLY_PORTS}3"}
    networks: {cluster: {aliases: [mayfly3, mayfly]}, published: {}}
    volumes: ["node3:/data"]
    ports:
      - 127.0.0.1:7${MAYFLY_PORTS}3:7${MAYFLY_PORTS}3
      - 127.0.0.1:9${MAYFLY_PORTS}3:9${MAYFLY_PORTS}3

  node4:
    <<: *node
    environment: {MAYFLY_HOST: mayfly4, MAYFLY_PORT: "7${MAYFLY_PORTS}4"}
    networks: {cluster: {aliases: [mayfly4, mayfly]}, published: {}}
    volumes: ["node4:/data"]
    ports:
      - 127.0.0.1:7${MAYFLY_PORTS}4:7${MAYFLY_PORTS}4
      - 127.0.0.1:9${MAYFLY_PORTS}4:9${MAYFLY_PORTS}4

  node5:
    <<: *node
    environment: {MAYFLY_HOST: mayfly5, MAYFLY_PORT: "7${MAYFLY_PORTS}5"}
    networks: {cluster: {aliases: [mayfly5, mayfly]}, published: {}}
    volumes: ["node5:/data"]
    ports:
      - 127.0.0.1:7${MAYFLY_PORTS}5:7${MAYFLY_PORTS}5
      - 127.0.0.1:9${MAYFLY_PORTS}5:9${MAYFLY_PORTS}5

  node6:
    <<: *node
    environment: {MAYFLY_HOST: mayfly6, MAYFLY_PORT: "7${MAYFLY_PORTS}6"}
    networks: {cluster: {aliases: [mayfly6, mayfly]}, published: {}}
    volumes: ["node6:/data"]
    ports:
      - 127.0.0.1:7${MAYFLY_PORTS}6:7${MAYFLY_PORTS}6
      - 127.0.0.1:9${MAYFLY_PORTS}6:9${MAYFLY_PORTS}6

  prometheus:
    extends: {file: ../compose/services.yaml, service: prometheus}
    profiles: [prometheus]

networks:
  cluster: # For the nodes, and for clients in containers.
    internal: true
  published: {} # Docker publishes ports only from a network that is not internal.

volumes:
  node1:
  node2:
  node3:
  node4:
  node5:
  node6:
  secrets:
  monitoring:
  prometheus:
