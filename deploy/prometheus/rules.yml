# Alerts for Mayfly. docs/monitoring.md says what to do about each.
# They take one scrape job to be one cluster, and expect its name to begin with "mayfly".
groups:
  - name: mayfly
    rules:
      # Every node lists every shard, so one whose own nodes are all down is still missed.
      - alert: MayflyNoPrimary
        expr: |
          max by (job, shard) (mayfly_shard_slots) > 0
            unless max by (job, shard) (mayfly_serving_primary) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No primary serves shard {{ $labels.shard }} of {{ $labels.job }}

      - alert: MayflyAllNodesDown
        expr: max by (job) (up{job=~"mayfly.*"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No node of {{ $labels.job }} can be scraped

      - alert: MayflyNodeDown
        expr: up{job=~"mayfly.*"} == 0 and on (job) max by (job) (up) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      # A primary that was replaced while cut off still reports on its replicas, so these ask who serves.
      - alert: MayflyReplicaLag
        expr: mayfly_replica_lag_seconds > 5 and on (job, instance) mayfly_serving_primary == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.replica }} is {{ $value | humanizeDuration }} behind {{ $labels.instance }}"

      - alert: MayflyInSyncCopyLost
        expr: mayfly_replica_in_sync == 0 and on (job, instance) mayfly_serving_primary == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.replica }} is out of sync with {{ $labels.instance }}, and cannot take over"

      - alert: MayflyLastCopy
        expr: |
          sum by (job, instance) (mayfly_replica_in_sync) == 0
            and on (job, instance) mayfly_serving_primary == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds the only in-sync copy of its shard"

      - alert: MayflyMemoryHigh
        expr: mayfly_memory_dataset_bytes / (mayfly_memory_limit_bytes > 0) > 0.8 and mayfly_primary == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at {{ $value | humanizePercentage }} of maxmemory"

      - alert: MayflyExpiryLate
        expr: mayfly_expiry_overdue_seconds > 1 and mayfly_serving == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Dead keys have held memory on {{ $labels.instance }} for {{ $value | humanizeDuration }}

      - alert: MayflyLostTTLs
        expr: sum by (job, instance) (increase(mayfly_lost_ttls_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Writes on {{ $labels.instance }} keep removing keys' TTLs
