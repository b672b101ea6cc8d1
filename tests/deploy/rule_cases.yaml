# Cases for `promtool test rules`. Each series has a sample a minute, and each case names every alert.
rule_files: [../../deploy/compose/rules.yaml]
tests:
  - name: two healthy workers raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="pods", instance="a"}', values: 1x20}
      - {series: 'up{job="pods", instance="another program"}', values: 0x20}
      - {series: 'tapwatch_ready{job="pods", instance="a", lane="touches"}', values: 1x20}
      - {series: 'tapwatch_broker_reachable{instance="a", lane="touches"}', values: 1x20}
      - {series: 'tapwatch_stalled_seconds{instance="a", lane="touches"}', values: 0x20}
      - {series: 'tapwatch_partitions{instance="a", lane="touches"}', values: 6x20}
      - {series: 'tapwatch_partitions{instance="b", lane="touches"}', values: 6x20}
      - {series: 'tapwatch_partitions{instance="a", lane="positions"}', values: 0x20}
      - {series: 'tapwatch_input_partitions{instance="a", lane="touches"}', values: 12x20}
      - {series: 'tapwatch_input_partitions{instance="a", lane="positions"}', values: 0x20}
      - {series: tapwatch_sessions_ended_total, values: 0+10x20}
      - {series: tapwatch_indexed_total, values: 0+10x20}
      - {series: tapwatch_indexer_lag, values: 0x20}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 20m}
  - name: the only worker dies
    interval: 1m
    input_series:
      - {series: 'up{job="pods", instance="a"}', values: 1x5 0x15}
      - {series: 'tapwatch_ready{job="pods", instance="a", lane="touches"}', values: 1x5 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="NoWorker"}', value: 1}
          - {labels: '{alertname="WorkerDown"}', value: 1}
  - name: the broker is away
    interval: 1m
    input_series:
      - {series: 'tapwatch_ready{instance="a", lane="touches"}', values: 0x20}
      - {series: 'tapwatch_broker_reachable{instance="a", lane="touches"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="BrokerUnreachable"}', value: 1}
          - {labels: '{alertname="WorkerNotReady"}', value: 1}
  - name: one worker is stalled, and another has lost its partitions
    interval: 1m
    input_series:
      - {series: 'tapwatch_ready{instance="a", lane="touches"}', values: 1x20}
      - {series: 'tapwatch_stalled_seconds{instance="a", lane="touches"}', values: 0+60x20}
      - {series: 'tapwatch_partitions{instance="a", lane="touches"}', values: 6x20}
      - {series: 'tapwatch_partitions{instance="b", lane="touches"}', values: 0x20}
      - {series: 'tapwatch_input_partitions{instance="a", lane="touches"}', values: 12x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="WorkerStalled"}', value: 1}
          - {labels: '{alertname="PartitionsUnserved"}', value: 1}
          - {labels: '{alertname="WorkerWithoutPartitions"}', value: 1}
  - name: the indexer dies
    interval: 1m
    input_series:
      - {series: tapwatch_ready, values: 1x20}
      - {series: tapwatch_sessions_ended_total, values: 0+10x20}
      - {series: tapwatch_indexed_total, values: 0+10x5 stale}
      - {series: tapwatch_indexer_lag, values: 0x5 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="HistoryNotKept"}', value: 1}]}
