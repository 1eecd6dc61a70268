# Each test has series that must fire an alert, beside others that must not.

rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: replicas that lose the store make one alert
    interval: 1m
    input_series:
      - series: skewless_store_up{job="s", instance="a"}
        values: 1x4 0x10
      - series: skewless_store_up{job="s", instance="b"}
        values: 1x4 0x10
      - series: skewless_store_up{job="s", instance="c"}
        values: 1x15
    alert_rule_test:
      - { eval_time: 5m, alertname: SkewlessStoreDown, exp_alerts: [] }
      - eval_time: 7m
        alertname: SkewlessStoreDown
        exp_alerts:
          - exp_labels: { job: s, severity: critical }
            exp_annotations:
              summary: >-
                The online store doesn't answer 2 of the replicas. Check the store and the network
                to it; `GET /health` gives the error.

  - name: a model that isn't ready fires, unless its store is down
    interval: 1m
    input_series:
      - series: skewless_model_ready{job="s", instance="a", model="m"}
        values: 0x10
      - series: skewless_model_ready{job="s", instance="a", model="fine"}
        values: 1x10
      - series: skewless_model_ready{job="s", instance="b", model="m"}
        values: 0x10
      - series: skewless_store_up{job="s", instance="b"}
        values: 0x10
    alert_rule_test:
      - { eval_time: 1m, alertname: SkewlessModelNotReady, exp_alerts: [] }
      - eval_time: 3m
        alertname: SkewlessModelNotReady
        exp_alerts:
          - exp_labels: { job: s, severity: critical, model: m }
            exp_annotations:
              summary: >-
                `m` can't be answered by 1 of the replicas. `GET /models/m/health` says why.

  - name: definitions on disk may differ from those in force for a while
    interval: 1m
    input_series:
      - series: skewless_definitions_refused{job="s", instance="a"}
        values: 1x20
      - series: skewless_definitions_refused{job="s", instance="b"}
        values: 0x20
      - series: skewless_restart_needed{job="s", instance="a"}
        values: 0x20
      - series: skewless_restart_needed{job="s", instance="b"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 4m, alertname: SkewlessDefinitionsRefused, exp_alerts: [] }
      - { eval_time: 14m, alertname: SkewlessRestartNeeded, exp_alerts: [] }
      - eval_time: 6m
        alertname: SkewlessDefinitionsRefused
        exp_alerts:
          - exp_labels: { job: s, severity: warning }
            exp_annotations:
              summary: >-
                An edit of the definitions is broken, so 1 of the replicas go by earlier ones.
                The console says why. Correct it before they restart.
      - eval_time: 16m
        alertname: SkewlessRestartNeeded
        exp_alerts:
          - exp_labels: { job: s, severity: warning }
            exp_annotations:
              summary: >-
                A section of the definitions has changed that 1 of the replicas take up only
                with a restart. The console names it.

  - name: statuses are shares of all replicas' responses
    interval: 1m
    input_series:
      - series: skewless_http_responses_total{job="s", instance="a", status="200"}
        values: 0+850x20
      - series: skewless_http_responses_total{job="s", instance="a", status="503"}
        values: 0+100x20
      - series: skewless_http_responses_total{job="s", instance="a", status="429"}
        values: 0+50x20
      - series: skewless_http_responses_total{job="s", instance="b", status="200"}
        values: 0+1000x20
      - series: skewless_http_responses_total{job="calm", instance="a", status="200"}
        values: 0+900x20
      - series: skewless_http_responses_total{job="calm", instance="a", status="400"}
        values: 0+90x20
      - series: skewless_http_responses_total{job="calm", instance="a", status="429"}
        values: 0+5x20
      - series: skewless_http_responses_total{job="calm", instance="a", status="500"}
        values: 0+5x20
    alert_rule_test:
      - eval_time: 15m
        alertname: SkewlessServerErrors
        exp_alerts:
          - exp_labels: { job: s, severity: critical }
            exp_annotations:
              summary: >-
                5% of responses are 5xx. For 503, check the store and that tables are published; for
                500, read the server's log.
      - eval_time: 15m
        alertname: SkewlessOverloaded
        exp_alerts:
          - exp_labels: { job: s, severity: warning }
            exp_annotations:
              summary: >-
                2.5% of responses are 429. Add replicas, or send large batches to `skewless score`.

  - name: only the slow model is slow
    interval: 1m
    input_series:
      - series: skewless_request_seconds_bucket{job="s", instance="a", model="slow", le="0.1"}
        values: 0+98x20
      - series: skewless_request_seconds_bucket{job="s", instance="a", model="slow", le="0.25"}
        values: 0+100x20
      - series: skewless_request_seconds_bucket{job="s", instance="a", model="slow", le="+Inf"}
        values: 0+100x20
      - series: skewless_request_seconds_bucket{job="s", instance="a", model="fast", le="0.1"}
        values: 0+100x20
      - series: skewless_request_seconds_bucket{job="s", instance="a", model="fast", le="+Inf"}
        values: 0+100x20
    alert_rule_test:
      - eval_time: 20m
        alertname: SkewlessSlowRequests
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: slow }
            exp_annotations:
              summary: >-
                The p99 of `slow` is 175ms. Find the slow stage in the dashboard, and check the size
                of requests.

  - name: a bundle may wait a while for its tables
    interval: 1m
    input_series:
      - series: skewless_bundle_refused{job="s", instance="a", model="m"}
        values: 1x20
      - series: skewless_bundle_refused{job="s", instance="b", model="m"}
        values: 0x20
    alert_rule_test:
      - { eval_time: 5m, alertname: SkewlessBundleRefused, exp_alerts: [] }
      - eval_time: 11m
        alertname: SkewlessBundleRefused
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m }
            exp_annotations:
              summary: >-
                The newest bundle of `m` is not served. The console says why: publish its tables,
                fit again, or run `skewless rollback`.

  - name: lost log rows fire, and then clear
    interval: 1m
    input_series:
      - series: skewless_log_dropped_rows_total{job="s", instance="a", model="m"}
        values: 0x4 7x30
    alert_rule_test:
      - { eval_time: 4m, alertname: SkewlessLogDropping, exp_alerts: [] }
      - eval_time: 6m
        alertname: SkewlessLogDropping
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m }
            exp_annotations:
              summary: >-
                `m` is losing rows of its prediction log. Check that the log can be written, or
                lower `--log-sample`.
      - { eval_time: 30m, alertname: SkewlessLogDropping, exp_alerts: [] }

  - name: drift leaves out a replica with few rows
    interval: 1m
    input_series:
      - series: skewless_drift_rows{job="s", instance="a", model="m"}
        values: 2000x40
      - series: skewless_drift_rows{job="s", instance="b", model="m"}
        values: 2000x40
      - series: skewless_drift_rows{job="s", instance="new", model="m"}
        values: 120x40
      - series: skewless_drift_psi{job="s", instance="a", model="m", kind="feature", name="price"}
        values: 0.3x40
      - series: skewless_drift_psi{job="s", instance="b", model="m", kind="feature", name="price"}
        values: 0.5x40
      - series: skewless_drift_psi{job="s", instance="a", model="m", kind="feature", name="rooms"}
        values: 0.02x40
      - series: skewless_drift_psi{job="s", instance="new", model="m", kind="feature", name="rooms"}
        values: 3x40
    alert_rule_test:
      - { eval_time: 20m, alertname: SkewlessDrift, exp_alerts: [] }
      - eval_time: 35m
        alertname: SkewlessDrift
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m, kind: feature, name: price }
            exp_annotations:
              summary: >-
                `price` of `m` has a PSI of 0.40. Compare its plots in the console, then fix its
                source or fit again.

  - name: nulls are judged against training
    interval: 1m
    input_series:
      - series: skewless_drift_rows{job="s", instance="a", model="m"}
        values: 2000x40
      - series: skewless_drift_null_ratio{job="s", instance="a", model="m", kind="feature", name="price"}
        values: 0.3x40
      - series: skewless_training_null_ratio{job="s", instance="a", model="m", kind="feature", name="price"}
        values: 0.05x40
      - series: skewless_drift_null_ratio{job="s", instance="a", model="m", kind="feature", name="sparse"}
        values: 0.8x40
      - series: skewless_training_null_ratio{job="s", instance="a", model="m", kind="feature", name="sparse"}
        values: 0.78x40
    alert_rule_test:
      - eval_time: 20m
        alertname: SkewlessNullsRose
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m, name: price }
            exp_annotations:
              summary: >-
                `price` of `m` is null in 25% more of the rows than in training. Trace a request in
                the console to see where it is lost.

  - name: a few unseen categories are usual
    interval: 1m
    input_series:
      - series: skewless_drift_rows{job="s", instance="a", model="m"}
        values: 2000x40
      - series: skewless_drift_unseen_ratio{job="s", instance="a", model="m", kind="feature", name="kind"}
        values: 0.2x40
      - series: skewless_drift_unseen_ratio{job="s", instance="a", model="m", kind="feature", name="city"}
        values: 0.01x40
    alert_rule_test:
      - eval_time: 35m
        alertname: SkewlessUnseenCategories
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m, name: kind }
            exp_annotations:
              summary: >-
                In 20% of rows, `kind` of `m` is a category that training never saw. Check how
                callers spell it, or fit again.

  - name: misses fire when they rise or are total, and not when they are usual or rare
    interval: 1m
    input_series:
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="broken", outcome="found"}
        values: 0+600x120 72300+300x30
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="broken", outcome="missing"}
        values: 0x120 300+300x30
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="empty", outcome="missing"}
        values: 0+600x150
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="sparse", outcome="found"}
        values: 0+200x150
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="sparse", outcome="missing"}
        values: 0+400x150
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="idle", outcome="missing"}
        values: 0+1x150
    alert_rule_test:
      - eval_time: 145m
        alertname: SkewlessLookupsMissing
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m, lookup: broken, outcome: missing }
            exp_annotations:
              summary: >-
                Lookup `broken` of `m` misses 50% of its keys. Check the keys that callers send, and
                publish its table.
          - exp_labels: { job: s, severity: warning, model: m, lookup: empty, outcome: missing }
            exp_annotations:
              summary: >-
                Lookup `empty` of `m` misses 100% of its keys. Check the keys that callers send, and
                publish its table.

  - name: expired rows
    interval: 1m
    input_series:
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="stock", outcome="found"}
        values: 0+450x30
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="stock", outcome="expired"}
        values: 0+150x30
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="trend", outcome="found"}
        values: 0+594x30
      - series: skewless_lookups_total{job="s", instance="a", model="m", lookup="trend", outcome="expired"}
        values: 0+6x30
    alert_rule_test:
      - eval_time: 25m
        alertname: SkewlessLookupsExpired
        exp_alerts:
          - exp_labels: { job: s, severity: warning, model: m, lookup: stock, outcome: expired }
            exp_annotations:
              summary: >-
                Lookup `stock` of `m` finds an expired row for 25% of its keys. Refresh its table's
                source, and publish.

  - name: a table ages towards its ttl
    interval: 1m
    input_series:
      - series: skewless_table_newest_timestamp_seconds{job="s", instance="a", table="stale"}
        values: 0x100
      - series: skewless_table_ttl_seconds{job="s", instance="a", table="stale"}
        values: 6000x100
      - series: skewless_table_newest_timestamp_seconds{job="s", instance="a", table="fed"}
        values: 0+60x100
      - series: skewless_table_ttl_seconds{job="s", instance="a", table="fed"}
        values: 6000x100
      - series: skewless_table_newest_timestamp_seconds{job="s", instance="a", table="lasting"}
        values: 0x100
    alert_rule_test:
      - { eval_time: 79m, alertname: SkewlessTableNearTtl, exp_alerts: [] }
      - eval_time: 90m
        alertname: SkewlessTableNearTtl
        exp_alerts:
          - exp_labels: { job: s, severity: warning, table: stale }
            exp_annotations:
              summary: >-
                The newest row of `stale` has used 90% of its ttl. Refresh its source and publish,
                or restart what pushes to it.

  - name: one replica lacks a table
    interval: 1m
    input_series:
      - series: skewless_table_published{job="s", instance="a", table="t"}
        values: 1x20
      - series: skewless_table_published{job="s", instance="b", table="t"}
        values: 0x20
      - series: skewless_table_published{job="s", instance="a", table="u"}
        values: 1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: SkewlessTableUnpublished
        exp_alerts:
          - exp_labels: { job: s, severity: warning, table: t }
            exp_annotations:
              summary: >-
                The online store lacks `t`. Run `skewless publish`.

  - name: a blocking check is the graver
    interval: 1m
    input_series:
      - series: skewless_check_failed{job="s", instance="a", table="t", check="priced", severity="block"}
        values: 1x5
      - series: skewless_check_failed{job="s", instance="b", table="t", check="priced", severity="block"}
        values: 1x5
      - series: skewless_check_failed{job="s", instance="a", table="t", check="sane", severity="block"}
        values: 0x5
      - series: skewless_check_failed{job="s", instance="a", table="t", check="today", severity="warn"}
        values: 1x5
    alert_rule_test:
      - eval_time: 2m
        alertname: SkewlessCheckFailed
        exp_alerts:
          - exp_labels: { job: s, severity: critical, table: t, check: priced }
            exp_annotations:
              summary: >-
                `t` fails its check `priced`, which blocks publish and fit. Run `skewless check` to
                see the rows.
      - eval_time: 2m
        alertname: SkewlessCheckWarned
        exp_alerts:
          - exp_labels: { job: s, severity: warning, table: t, check: today }
            exp_annotations:
              summary: >-
                `t` fails its check `today`. Run `skewless check` to see the rows.
