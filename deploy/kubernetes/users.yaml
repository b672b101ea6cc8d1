# The least rights of each role. The tests run every command under them, on Apache Kafka.
---
# Workers.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-worker
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch., patternType: prefix}
        operations: [Describe, DescribeConfigs]
      - resource: {type: topic, name: tapwatch.touches}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.positions}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.patterns}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.touches.changelog}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.positions.changelog}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.alerts}
        operations: [Write]
      - resource: {type: topic, name: tapwatch.rejects}
        operations: [Write]
      - resource: {type: topic, name: tapwatch.shadow}
        operations: [Write]
      - resource: {type: topic, name: tapwatch.segments}
        operations: [Write]
      - resource: {type: topic, name: tapwatch.sessions}
        operations: [Write]
      - resource: {type: group, name: tapwatch}
        operations: [Read]
      - resource: {type: group, name: tapwatch.positions}
        operations: [Read]
      - resource: {type: transactionalId, name: tapwatch.touches-, patternType: prefix}
        operations: [Write]
      - resource: {type: transactionalId, name: tapwatch.positions-, patternType: prefix}
        operations: [Write]
---
# Reviewers: the console and the review commands. This user decides who is accused.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-publisher
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch., patternType: prefix}
        operations: [Describe, DescribeConfigs]
      - resource: {type: topic, name: tapwatch.patterns}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.alerts}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.shadow}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.cases}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.deliveries}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.touches}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.positions}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.segments}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.sessions}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.rejects}
        operations: [Read]
      - resource: {type: transactionalId, name: tapwatch.patterns.publisher}
        operations: [Write]
      - resource: {type: transactionalId, name: tapwatch.cases.writer}
        operations: [Write]
      - resource: {type: transactionalId, name: tapwatch.outbox., patternType: prefix}
        operations: [Write]
---
# Indexers. They raise the alerts of searches and of shared recordings, and open cases.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-indexer
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch., patternType: prefix}
        operations: [Describe, DescribeConfigs]
      - resource: {type: topic, name: tapwatch.patterns}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.sessions}
        operations: [Read]
      - resource: {type: topic, name: tapwatch.alerts}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.shadow}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.cases}
        operations: [Read, Write]
      - resource: {type: topic, name: tapwatch.deliveries}
        operations: [Read, Write]
      - resource: {type: group, name: tapwatch.indexer., patternType: prefix}
        operations: [Read]
      - resource: {type: transactionalId, name: tapwatch.cases.writer}
        operations: [Write]
      - resource: {type: transactionalId, name: tapwatch.outbox., patternType: prefix}
        operations: [Write]
---
# For `tapwatch topics create`, where the topic operator does not manage the topics.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-admin
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch., patternType: prefix}
        operations: [Create, Describe, DescribeConfigs, Alter, AlterConfigs]
---
# The game's backend, and `tapwatch send`.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-game
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch.touches}
        operations: [Write]
      - resource: {type: topic, name: tapwatch.positions}
        operations: [Write]
---
# A reader of alerts, in a group whose name starts with `tapwatch.readers.`.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-reader
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch.alerts}
        operations: [Read]
      - resource: {type: group, name: tapwatch.readers., patternType: prefix}
        operations: [Read]
---
# KEDA, which only reads lag.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: tapwatch-scaler
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: tapwatch.touches}
        operations: [Describe]
      - resource: {type: topic, name: tapwatch.positions}
        operations: [Describe]
      - resource: {type: group, name: tapwatch}
        operations: [Describe]
      - resource: {type: group, name: tapwatch.positions}
        operations: [Describe]
