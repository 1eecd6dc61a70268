# Prometheus rules for `skewless serve`. Each alert is for a whole job, however many replicas it has.
# After a change, run `promtool test rules alerts.test.yml`.

groups:
  - name: skewless-serving
    rules:
      - alert: SkewlessStoreDown
        expr: count by (job) (skewless_store_up == 0)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: >-
            The online store doesn't answer {{ $value }} of the replicas.
            Check the store and the network to it; `GET /health` gives the error.

      - alert: SkewlessModelNotReady
        expr: |
          count by (job, model) (
            skewless_model_ready == 0 unless on (job, instance) skewless_store_up == 0
          )
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: >-
            `{{ $labels.model }}` can't be answered by {{ $value }} of the replicas.
            `GET /models/{{ $labels.model }}/health` says why.

      - alert: SkewlessDefinitionsRefused
        expr: count by (job) (skewless_definitions_refused == 1)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            An edit of the definitions is broken, so {{ $value }} of the replicas go by earlier ones.
            The console says why. Correct it before they restart.

      - alert: SkewlessRestartNeeded
        expr: count by (job) (skewless_restart_needed == 1)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            A section of the definitions has changed that {{ $value }} of the replicas take up only
            with a restart. The console names it.

      - alert: SkewlessServerErrors
        expr: |
          sum by (job) (rate(skewless_http_responses_total{status=~"5.."}[5m]))
            / sum by (job) (rate(skewless_http_responses_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of responses are 5xx.
            For 503, check the store and that tables are published; for 500, read the server's log.

      - alert: SkewlessOverloaded
        expr: |
          sum by (job) (rate(skewless_http_responses_total{status="429"}[5m]))
            / sum by (job) (rate(skewless_http_responses_total[5m])) > 0.01
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of responses are 429.
            Add replicas, or send large batches to `skewless score`.

      - alert: SkewlessSlowRequests
        expr: |
          histogram_quantile(0.99,
            sum by (job, model, le) (rate(skewless_request_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            The p99 of `{{ $labels.model }}` is {{ $value | humanizeDuration }}.
            Find the slow stage in the dashboard, and check the size of requests.

      - alert: SkewlessBundleRefused
        expr: max by (job, model) (skewless_bundle_refused) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            The newest bundle of `{{ $labels.model }}` is not served. The console says why:
            publish its tables, fit again, or run `skewless rollback`.

      - alert: SkewlessLogDropping
        expr: sum by (job, model) (increase(skewless_log_dropped_rows_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: >-
            `{{ $labels.model }}` is losing rows of its prediction log.
            Check that the log can be written, or lower `--log-sample`.

  # A replica that has seen few rows is mostly noise, so drift is the mean over those with 500.
  - name: skewless-features
    rules:
      - alert: SkewlessDrift
        expr: |
          avg by (job, model, kind, name) (
            skewless_drift_psi and on (job, instance, model) skewless_drift_rows >= 500
          ) > 0.25
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: >-
            `{{ $labels.name }}` of `{{ $labels.model }}` has a PSI of {{ $value | printf "%.2f" }}.
            Compare its plots in the console, then fix its source or fit again.

      - alert: SkewlessNullsRose
        expr: |
          avg by (job, model, name) (
            (skewless_drift_null_ratio - skewless_training_null_ratio)
              and on (job, instance, model) skewless_drift_rows >= 500
          ) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            `{{ $labels.name }}` of `{{ $labels.model }}` is null in {{ $value | humanizePercentage }}
            more of the rows than in training. Trace a request in the console to see where it is lost.

      - alert: SkewlessUnseenCategories
        expr: |
          avg by (job, model, name) (
            skewless_drift_unseen_ratio and on (job, instance, model) skewless_drift_rows >= 500
          ) > 0.05
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: >-
            In {{ $value | humanizePercentage }} of rows, `{{ $labels.name }}` of `{{ $labels.model }}`
            is a category that training never saw. Check how callers spell it, or fit again.

      - record: job_lookup_outcome:skewless_lookups:rate10m
        expr: sum by (job, model, lookup, outcome) (rate(skewless_lookups_total[10m]))

      # Only for lookups of a row a second or more.
      - record: job_lookup_outcome:skewless_lookups:ratio_rate10m
        expr: |
          job_lookup_outcome:skewless_lookups:rate10m / ignoring (outcome) group_left ()
            (sum without (outcome) (job_lookup_outcome:skewless_lookups:rate10m) >= 1)

      # Some lookups miss often by design, so this is for a rise over the day's share, or nearly all.
      - alert: SkewlessLookupsMissing
        expr: |
          job_lookup_outcome:skewless_lookups:ratio_rate10m{outcome="missing"} > clamp_max(
            avg_over_time(job_lookup_outcome:skewless_lookups:ratio_rate10m[1d]) + 0.2, 0.95)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            Lookup `{{ $labels.lookup }}` of `{{ $labels.model }}` misses {{ $value | humanizePercentage }}
            of its keys. Check the keys that callers send, and publish its table.

      - alert: SkewlessLookupsExpired
        expr: job_lookup_outcome:skewless_lookups:ratio_rate10m{outcome="expired"} > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            Lookup `{{ $labels.lookup }}` of `{{ $labels.model }}` finds an expired row for
            {{ $value | humanizePercentage }} of its keys. Refresh its table's source, and publish.

  # Replicas may each have an embedded store, so the worst of them counts.
  - name: skewless-tables
    rules:
      - alert: SkewlessTableNearTtl
        expr: |
          max by (job, table) (
            (time() - skewless_table_newest_timestamp_seconds) / skewless_table_ttl_seconds
          ) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            The newest row of `{{ $labels.table }}` has used {{ $value | humanizePercentage }} of its ttl.
            Refresh its source and publish, or restart what pushes to it.

      - alert: SkewlessTableUnpublished
        expr: min by (job, table) (skewless_table_published) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The online store lacks `{{ $labels.table }}`. Run `skewless publish`.

      - alert: SkewlessCheckFailed
        expr: max by (job, table, check) (skewless_check_failed{severity="block"}) == 1
        labels: { severity: critical }
        annotations:
          summary: >-
            `{{ $labels.table }}` fails its check `{{ $labels.check }}`, which blocks publish and fit.
            Run `skewless check` to see the rows.

      - alert: SkewlessCheckWarned
        expr: max by (job, table, check) (skewless_check_failed{severity="warn"}) == 1
        labels: { severity: warning }
        annotations:
          summary: >-
            `{{ $labels.table }}` fails its check `{{ $labels.check }}`.
            Run `skewless check` to see the rows.
