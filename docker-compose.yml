# docs/deployment.md says how to make the .env file with the three secrets.
name: eitflow

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: { driver: local } # rotates, unlike the default
  networks: [backend]

x-redis-url: &redis-url
  EITFLOW_REDIS: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379

x-eitflow: &eitflow
  <<: *service
  build: { context: ., dockerfile: docker/Dockerfile }
  init: true
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 40s # longer than the 30 s that SIGTERM takes to finish accepted work
  depends_on:
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *eitflow
  environment:
    <<: *redis-url
    EITFLOW_READY_FILE: /tmp/ready
  volumes: [cache:/cache]
  healthcheck:
    test: [CMD-SHELL, 'find "$$EITFLOW_READY_FILE" -newermt "-10 seconds" | grep -q .']
    interval: 10s
    start_period: 120s # the first start compiles

services:
  gateway:
    <<: *eitflow
    command: [serve]
    environment:
      <<: *redis-url
      EITFLOW_API_KEY: ${EITFLOW_API_KEY:?set it in .env}
    networks: [backend, published]
    ports: ["127.0.0.1:${GATEWAY_PORT:-8000}:8000"]

  worker:
    <<: *worker
    command: [worker]

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build: { context: ., dockerfile: docker/Dockerfile, args: { EXTRA: gpu } }
    command: [worker, --engine, cuda] # fails without a GPU, where auto would use the CPU
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  redis:
    <<: *service
    image: redis:7.4.7-alpine
    user: redis
    read_only: true
    command: [redis-server, /etc/redis.conf, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: [redis:/data, ./docker/redis.conf:/etc/redis.conf:ro]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --storage.tsdb.retention.size=2GB
    secrets: [api_key]
    volumes: [prometheus:/prometheus, ./docker/prometheus:/etc/prometheus:ro]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    <<: *service
    image: grafana/grafana:12.2.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/eitflow.json
      # Each of these would call Grafana's or Gravatar's servers.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    networks: [backend, published]
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./docker/grafana/dashboards:/etc/grafana/dashboards:ro
      - ./docker/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./docker/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 30s

networks:
  backend: { internal: true }
  published:

secrets:
  api_key: { environment: EITFLOW_API_KEY }

volumes:
  cache:
  grafana:
  prometheus:
  redis:
