# The topics of `tapwatch topics create`, for Strimzi's topic operator.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.touches
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 12
  replicas: 3
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 259200000
    segment.ms: 3600000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.touches.changelog
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 12
  replicas: 3
  config:
    cleanup.policy: compact
    delete.retention.ms: 86400000
    segment.ms: 3600000
    segment.bytes: 67108864
    max.compaction.lag.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.positions
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 12
  replicas: 3
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 259200000
    segment.ms: 3600000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.positions.changelog
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 12
  replicas: 3
  config:
    cleanup.policy: compact
    delete.retention.ms: 86400000
    segment.ms: 3600000
    segment.bytes: 67108864
    max.compaction.lag.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.patterns
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: compact
    delete.retention.ms: 86400000
    segment.ms: 1000
    max.compaction.lag.ms: 3600000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.alerts
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: 7776000000
    segment.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.rejects
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: 604800000
    segment.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.shadow
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: 1209600000
    segment.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.segments
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: compact
    delete.retention.ms: 86400000
    segment.ms: 3600000
    segment.bytes: 4194304
    max.compaction.lag.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.sessions
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 12
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: 604800000
    segment.ms: 3600000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.cases
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: 7776000000
    segment.ms: 86400000
    min.insync.replicas: 2
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: tapwatch.deliveries
  labels: {strimzi.io/cluster: kafka}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: 7948800000
    segment.ms: 86400000
    min.insync.replicas: 2
