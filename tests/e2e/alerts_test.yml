# For promtool test rules: each example alert fires for the rank that has the problem, and no other.
rule_files: [../../examples/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'gtime_last_write_timestamp_seconds{run="r",rank="0"}', values: 0+60x40}
      - {series: 'gtime_last_write_timestamp_seconds{run="r",rank="1"}', values: 0x40}
      - {series: 'gtime_processes{run="r",rank="0",state="running"}', values: 1x40}
      - {series: 'gtime_processes{run="r",rank="1",state="running"}', values: 1x40}
      - {series: 'gtime_hung_streams{run="r",rank="0"}', values: 0x40}
      - {series: 'gtime_hung_streams{run="r",rank="1"}', values: 1x40}
      - {series: 'gtime_faulted{run="r",rank="0"}', values: 1x40}
      - {series: 'gtime_faulted{run="r",rank="1"}', values: 0x30 1x10}
      - {series: 'gtime_processes{run="r",rank="0",state="killed"}', values: 1x40}
      - {series: 'gtime_processes{run="r",rank="1",state="killed"}', values: 0x30 1x10}
      - {series: 'gtime_compute_seconds_total{run="r",rank="0"}', values: 0+40x40}
      - {series: 'gtime_compute_seconds_total{run="r",rank="1"}', values: 0+48x40}
      - {series: 'gtime_active_seconds_total{run="r",rank="0"}', values: 0+60x40}
      - {series: 'gtime_active_seconds_total{run="r",rank="1"}', values: 0+60x40}
      - {series: 'gtime_overhead_seconds_total{run="r",rank="0"}', values: 0+0.5x40}
      - {series: 'gtime_overhead_seconds_total{run="r",rank="1"}', values: 0+3x40}
    promql_expr_test:
      - expr: count by (alertname, rank) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="GpuStreamHung",rank="1"}', value: 1}
          - {labels: '{alertname="GpuFault",rank="1"}', value: 1}
          - {labels: '{alertname="GpuProcessDied",rank="1"}', value: 1}
          - {labels: '{alertname="GpuMetricsStale",rank="1"}', value: 1}
          - {labels: '{alertname="GpuRankSlow",rank="1"}', value: 1}
          - {labels: '{alertname="GpuTimingCostly",rank="1"}', value: 1}
