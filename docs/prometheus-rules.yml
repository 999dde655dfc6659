groups:
  - name: memwarden
    rules:
      - alert: MemwardenSilent
        expr: time() - memwarden_last_success_timestamp_seconds > 86400
        for: 30m  # a laptop that wakes up gets time for its catch-up run
        labels: {severity: warning}
        annotations:
          summary: "memwarden has not succeeded for a day for {{ $labels.user }} on {{ $labels.instance }}"
      - alert: MemwardenMetricsGone
        expr: max_over_time(memwarden_limits_known[7d]) unless memwarden_limits_known
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "memwarden's metrics are gone for {{ $labels.user }} on {{ $labels.instance }}"
      - alert: MemwardenIndexCut
        expr: memwarden_index_cut_lines > 0 and on (instance, user) memwarden_limits_known == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} lines of the index in {{ $labels.store }} are not loaded"
      - alert: MemwardenIndexNearlyFull
        expr: >
          memwarden_index_fill_ratio >= 0.9 and memwarden_index_cut_lines == 0
          and on (instance, user) memwarden_limits_known == 1
        labels: {severity: warning}
        annotations:
          summary: "The index in {{ $labels.store }} is {{ $value | humanizePercentage }} full"
      - alert: MemwardenStoreNeedsAttention
        expr: memwarden_stores{status="alert"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} stores of {{ $labels.user }} need attention; run memwarden check"
      - alert: MemwardenNeedsAttention
        expr: memwarden_findings{severity="error"} > 0
        labels: {severity: warning}
        annotations:
          summary: "memwarden itself needs attention for {{ $labels.user }}; run memwarden check"
      - alert: MemwardenHistoryDamaged
        expr: memwarden_weekly_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "The history of {{ $labels.user }} could not be verified; run memwarden admin weekly"
      - alert: MemwardenUnreviewedEvents
        expr: memwarden_unreviewed_events > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} events of kind {{ $labels.kind }} wait for {{ $labels.user }} to review them"
      - alert: MemwardenLimitsUnknown
        expr: memwarden_limits_known == 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "Size alerts are off for {{ $labels.user }} on {{ $labels.instance }}"
