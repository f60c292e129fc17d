# promtool test rules deploy/prometheus/rules_test.yml
# Each test has a fault that must fire its alert, beside look-alikes that must not.
rule_files: [rules.yml]
evaluation_interval: 15s

tests:
  - name: no primary
    interval: 15s
    input_series:
      - {series: 'mayfly_shard_slots{job="mayfly", instance="a", shard="0"}', values: 4096x8}
      - {series: 'mayfly_shard_slots{job="mayfly", instance="a", shard="1"}', values: 4096x8}
      - {series: 'mayfly_shard_slots{job="mayfly", instance="a", shard="2"}', values: 8192x8}
      - {series: 'mayfly_shard_slots{job="mayfly", instance="a", shard="3"}', values: 0x8}
      # Shard 0 fails over, shard 1 cannot, shard 2 is wholly down, and shard 3 has no slots.
      - {series: 'mayfly_serving_primary{job="mayfly", instance="a", shard="0"}', values: 0x4 1x3}
      - {series: 'mayfly_serving_primary{job="mayfly", instance="b", shard="0"}', values: 1x3 stale}
      - {series: 'mayfly_serving_primary{job="mayfly", instance="c", shard="1"}', values: 1 0x7}
      - {series: 'mayfly_serving_primary{job="mayfly", instance="d", shard="2"}', values: 1 stale}
      - {series: 'mayfly_serving_primary{job="mayfly-other", instance="e", shard="1"}', values: 1x8}
    alert_rule_test:
      - {alertname: MayflyNoPrimary, eval_time: 30s}
      - alertname: MayflyNoPrimary
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: mayfly, shard: "1"}
            exp_annotations: {summary: No primary serves shard 1 of mayfly}
          - exp_labels: {severity: critical, job: mayfly, shard: "2"}
            exp_annotations: {summary: No primary serves shard 2 of mayfly}

  - name: nodes down
    interval: 1m
    input_series:
      - {series: 'up{job="mayfly", instance="a"}', values: 0x6}
      - {series: 'up{job="mayfly", instance="b"}', values: 1x3 0x2}
      - {series: 'up{job="web", instance="c"}', values: 0x6}
    alert_rule_test:
      - {alertname: MayflyAllNodesDown, eval_time: 3m}
      - alertname: MayflyNodeDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: a}
            exp_annotations: {summary: a cannot be scraped}
      - {alertname: MayflyNodeDown, eval_time: 6m}
      - alertname: MayflyAllNodesDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: mayfly}
            exp_annotations: {summary: No node of mayfly can be scraped}

  - name: replicas
    interval: 1m
    input_series:
      # a serves, and loses b and then c. The node "old" was replaced, and does not know it.
      - {series: 'mayfly_serving_primary{job="mayfly", instance="a", shard="0"}', values: 1x6}
      - {series: 'mayfly_replica_lag_seconds{job="mayfly", instance="a", replica="b"}', values: 0+30x6}
      - {series: 'mayfly_replica_lag_seconds{job="mayfly", instance="a", replica="c"}', values: 0 0 0 9 0x2}
      - {series: 'mayfly_replica_in_sync{job="mayfly", instance="a", replica="b"}', values: 1 0x5}
      - {series: 'mayfly_replica_in_sync{job="mayfly", instance="a", replica="c"}', values: 1x3 0x2}
      - {series: 'mayfly_serving_primary{job="mayfly", instance="old", shard="0"}', values: 0x6}
      - {series: 'mayfly_replica_lag_seconds{job="mayfly", instance="old", replica="a"}', values: 60x6}
      - {series: 'mayfly_replica_in_sync{job="mayfly", instance="old", replica="a"}', values: 0x6}
    alert_rule_test:
      - alertname: MayflyReplicaLag
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: a, replica: b}
            exp_annotations: {summary: b is 1m 30s behind a}
      - {alertname: MayflyInSyncCopyLost, eval_time: 2m}
      - alertname: MayflyInSyncCopyLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: a, replica: b}
            exp_annotations: {summary: "b is out of sync with a, and cannot take over"}
      - {alertname: MayflyLastCopy, eval_time: 3m}
      - alertname: MayflyLastCopy
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: mayfly, instance: a}
            exp_annotations: {summary: a holds the only in-sync copy of its shard}

  - name: memory
    interval: 1m
    input_series:
      - {series: 'mayfly_memory_dataset_bytes{instance="full"}', values: 79x5 85x6}
      - {series: 'mayfly_memory_limit_bytes{instance="full"}', values: 100x12}
      - {series: 'mayfly_primary{instance="full"}', values: 1x12}
      - {series: 'mayfly_memory_dataset_bytes{instance="replica"}', values: 85x12}
      - {series: 'mayfly_memory_limit_bytes{instance="replica"}', values: 100x12}
      - {series: 'mayfly_primary{instance="replica"}', values: 0x12}
      - {series: 'mayfly_memory_dataset_bytes{instance="unlimited"}', values: 85x12}
      - {series: 'mayfly_memory_limit_bytes{instance="unlimited"}', values: 0x12}
      - {series: 'mayfly_primary{instance="unlimited"}', values: 1x12}
    alert_rule_test:
      - {alertname: MayflyMemoryHigh, eval_time: 10m}
      - alertname: MayflyMemoryHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations: {summary: full is at 85% of maxmemory}

  - name: late expiry
    interval: 1m
    input_series:
      - {series: 'mayfly_expiry_overdue_seconds{instance="late"}', values: 0 2 4 8}
      - {series: 'mayfly_serving{instance="late"}', values: 1x3}
      - {series: 'mayfly_expiry_overdue_seconds{instance="timely"}', values: 0.002x3}
      - {series: 'mayfly_serving{instance="timely"}', values: 1x3}
      - {series: 'mayfly_expiry_overdue_seconds{instance="cut-off"}', values: 60x3}
      - {series: 'mayfly_serving{instance="cut-off"}', values: 0x3}
    alert_rule_test:
      - alertname: MayflyExpiryLate
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: late}
            exp_annotations: {summary: Dead keys have held memory on late for 8s}

  - name: lost TTLs
    interval: 1m
    input_series:
      - {series: 'mayfly_lost_ttls_total{job="mayfly", instance="steady"}', values: 0+1x20}
      - {series: 'mayfly_lost_ttls_total{job="mayfly", instance="once"}', values: 0 500x19}
    alert_rule_test:
      - alertname: MayflyLostTTLs
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: steady}
            exp_annotations: {summary: Writes on steady keep removing keys' TTLs}
