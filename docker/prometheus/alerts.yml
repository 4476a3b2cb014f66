# Every rule is one query compared with one number, so that a test can run the query alone.
groups:
  - name: eitflow
    rules:
      - alert: GatewayDown
        expr: up{job="eitflow"} < 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}. Check the gateway and the API key.

      - alert: NotReady
        expr: eitflow_ready < 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: No frame can be processed. Check Redis and the workers.

      - alert: FramesRefused
        expr: sum(increase(eitflow_refusals_total{code=~"overloaded|unavailable"}[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Frames are being rejected with a retry request. Add workers or lower the rate.

      - alert: RecordingFailed
        expr: sum(increase(eitflow_refusals_total{code="recording_failed"}[1m])) > 0
        labels: { severity: critical }
        annotations:
          summary: Frames are refused because they cannot be recorded. Free space in the record directory.

      - alert: FramesFailed
        expr: sum by (model) (increase(eitflow_results_total{outcome!="result"}[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Accepted frames of {{ $labels.model }} produced an error instead of a result. Read the workers' logs.

      - alert: BacklogHigh
        expr: max(eitflow_backlog_frames / eitflow_backlog_limit_frames) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The backlog exceeds half of its limit. Add workers or lower the rate.

      - alert: LatencyHigh
        expr: histogram_quantile(0.99, sum by (le, model) (rate(eitflow_end_to_end_seconds_bucket[1m]))) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of the results of {{ $labels.model }} take more than half a second.

      - alert: SubscribersMissResults
        expr: sum(increase(eitflow_missed_results_total[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Results expired before a subscriber read them. Speed it up or retain more results.

      - alert: WorkersDying
        expr: sum(increase(eitflow_retries_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Jobs were redelivered after a worker crashed. Read the workers' logs.

      - alert: FramesWarn
        expr: >-
          sum by (model, code) (rate(eitflow_warnings_total{code!="collecting_reference"}[5m]))
          / on (model) group_left sum by (model) (rate(eitflow_results_total[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Most results of {{ $labels.model }} warn of {{ $labels.code }}. Check the rig.
