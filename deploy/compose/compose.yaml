# A whole deployment on one machine, fed simulated traffic. For trying out, not for production:
#   docker compose -f deploy/compose/compose.yaml up --build
name: tapwatch

x-tapwatch: &tapwatch
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    TAPWATCH_BROKER: kafka:19092
    TAPWATCH_DATABASE: postgresql://tapwatch@database/tapwatch
    PGPASSWORD: &password only-for-trying-out

services:
  kafka:
    image: apache/kafka:4.1.2
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 15s
      start_period: 1m

  topics:
    <<: *tapwatch
    command: [topics, create, --partitions, "6"]
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  # Each replica gets a volume of its own from the image.
  worker:
    <<: *tapwatch
    deploy: {replicas: 2}
    restart: unless-stopped
    stop_grace_period: 1m
    depends_on: &after-topics
      topics: {condition: service_completed_successfully}

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: tapwatch
      POSTGRES_PASSWORD: *password
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tapwatch]
      interval: 5s

  # To ask the history: docker compose -f deploy/compose/compose.yaml exec indexer tapwatch players
  indexer:
    <<: *tapwatch
    command: [indexer, --metrics-host, 0.0.0.0, --metrics-port, "9464"]
    restart: unless-stopped
    depends_on:
      <<: *after-topics
      database: {condition: service_healthy}

  traffic:
    <<: *tapwatch
    entrypoint: [python, -m, replay.playback.traffic]
    init: true
    healthcheck: {disable: true}
    depends_on: *after-topics

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./rules.yaml:/etc/prometheus/rules.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboard.json
    volumes:
      - ./datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./dashboard.json:/etc/grafana/dashboard.json:ro
