# These rules name no job, so they work under any scrape configuration. Where one Prometheus watches
# several deployments, add the label that tells them apart to each `by` and to `absent`.
groups:
  - name: tapwatch
    rules:
      - alert: NoWorker
        expr: absent(tapwatch_ready)
        for: 2m
        annotations: {summary: No worker is running.}
      - alert: WorkerDown
        expr: up == 0 and on (job, instance) count_over_time(tapwatch_ready[1d])
        for: 2m
        annotations: {summary: A worker no longer answers.}
      - alert: BrokerUnreachable
        expr: max by (instance) (tapwatch_broker_reachable) == 0
        for: 1m
        annotations: {summary: A worker cannot reach Kafka.}
      - alert: WorkerNotReady
        expr: tapwatch_ready == 0
        for: 5m
        annotations: {summary: "A worker is waiting for something, which its /ready names."}
      - alert: WorkerStalled
        expr: tapwatch_stalled_seconds > 60
        for: 1m
        annotations: {summary: A worker has work and does none.}
      - alert: PartitionsUnserved
        expr: sum by (lane) (tapwatch_partitions) < max by (lane) (tapwatch_input_partitions)
        for: 3m
        annotations: {summary: Some input is being scored by no worker.}
      - alert: WorkerWithoutPartitions
        expr: sum by (instance) (tapwatch_partitions) == 0
        for: 10m
        annotations: {summary: A worker has no partition. There may be more workers than partitions.}
      - alert: HistoryNotKept
        expr: >-
          (sum(rate(tapwatch_sessions_ended_total[5m])) > 0)
          and count(count_over_time(tapwatch_indexer_lag[1d]))
          unless (sum(rate(tapwatch_indexed_total[5m])) > 0)
        for: 5m
        annotations: {summary: Sessions end and none is stored. The indexer or its database is down.}
      - alert: IndexerLagging
        expr: sum(tapwatch_indexer_lag) > 100000
        for: 10m
        annotations: {summary: The indexers are not keeping up.}
      - alert: InputLost
        expr: increase(tapwatch_lost_messages_total[15m]) > 0
        annotations: {summary: Input aged out of its topic before a worker read it.}
      - alert: Lagging
        expr: sum by (lane) (tapwatch_lag_messages) > 100000
        for: 10m
        annotations: {summary: The workers are not keeping up.}
      - alert: PatternUpdateRefused
        expr: tapwatch_pattern_updates_refused > 0
        for: 1m
        annotations: {summary: "A published version is not in force; see `tapwatch patterns list`."}
      - alert: LaneSilent
        expr: tapwatch_lane_silent{reason!="no_input"} == 1
        for: 15m
        annotations: {summary: A lane has no pattern in force.}
      - alert: ManyRejects
        expr: >-
          sum by (lane) (rate(tapwatch_rejects_total[5m]))
          > 0.05 * sum by (lane) (rate(tapwatch_messages_total[5m]))
        for: 10m
        annotations: {summary: Over 5% of the messages are rejected.}
