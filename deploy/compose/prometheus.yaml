global:
  scrape_interval: 5s
rule_files: [rules.yaml]
scrape_configs:
  - job_name: tapwatch
    dns_sd_configs:
      - {names: [worker, indexer], type: A, port: 9464, refresh_interval: 10s}
