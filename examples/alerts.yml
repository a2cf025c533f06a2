# Example rules for the metrics of gtime serve. docs/reference/prometheus.md describes those.
groups:
  - name: gtime
    rules:
      - alert: GpuStreamHung
        expr: gtime_hung_streams > 0
        labels: {severity: critical}
        annotations:
          summary: A stream of {{ $labels.run }} hangs on {{ $labels.host }}; gtime report names the kernel

      - alert: GpuFault
        expr: gtime_faulted > 0 unless gtime_faulted offset 15m > 0
        labels: {severity: critical}
        annotations:
          summary: The GPU reported a fault to {{ $labels.run }} on {{ $labels.host }}

      - alert: GpuProcessDied
        expr: |
          gtime_processes{state="killed"}
            > (gtime_processes{state="killed"} offset 15m or 0 * gtime_processes{state="killed"})
        labels: {severity: warning}
        annotations:
          summary: A process of {{ $labels.run }} died on {{ $labels.host }}

      # The process is stopped, or gtime serve has ended and left its text file behind.
      - alert: GpuMetricsStale
        expr: |
          time() - gtime_last_write_timestamp_seconds > 1500
            and ignoring (state) gtime_processes{state="running"} > 0
        labels: {severity: warning}
        annotations:
          summary: Nothing new has come from {{ $labels.run }} on {{ $labels.host }} for 25 minutes

      # Collectives are left out: the slow rank waits least in them.
      - alert: GpuRankSlow
        expr: |
          rate(gtime_compute_seconds_total{rank!=""}[10m])
            > on (run) group_left ()
          1.1 * quantile by (run) (0.25, rate(gtime_compute_seconds_total{rank!=""}[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Rank {{ $labels.rank }} of {{ $labels.run }} needs over 10% more GPU time than the faster ranks

      - alert: GpuTimingCostly
        expr: rate(gtime_overhead_seconds_total[15m]) / rate(gtime_active_seconds_total[15m]) > 0.02
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Timing takes over 2% of {{ $labels.run }}; use --max-overhead 1% or gtime pause
