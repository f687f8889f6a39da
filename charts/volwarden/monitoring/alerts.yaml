groups:
  - name: volwarden
    rules:
      - alert: VolwardenDown
        expr: absent(up{$JOB} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No volwarden replica is up. Strict namespaces refuse Pods, and the others admit them unchanged.
      - alert: VolwardenCallsFailing
        # The API server's own view, which also shows a firewall in the way and a wrong caBundle.
        expr: >-
          sum by (name) (rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]volwarden"}[5m])) > 0
          or sum by (name) (rate(apiserver_admission_webhook_rejection_count{name=~".+[.]volwarden", error_type="calling_webhook_error"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The API server's calls to {{ $labels.name }} are failing.
      - alert: VolwardenCertificateNotRenewed
        # Renewal comes with a third of the life left: for the default 24 hours, 8 hours.
        expr: volwarden_certificate_expiry_timestamp_seconds{$JOB} - time() < 4 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.certificate }} certificate of {{ $labels.pod }} expires within 4 hours.
      - alert: VolwardenCacheStale
        expr: volwarden_cache_synced{$JOB} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot watch {{ $labels.resource }}, so rules that need them hold back."
      - alert: VolwardenImagesUnreadable
        expr: max(volwarden_images{$JOB, state="unreadable"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: volwarden cannot read {{ $value }} images, so their Pods' secrets may stay open. Its log says why.
      - alert: VolwardenSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(volwarden_review_duration_seconds_bucket{$JOB}[5m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one review in a hundred takes over 100 ms.
      - alert: VolwardenPanicked
        expr: increase(volwarden_panics_total{$JOB}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A rule panicked in {{ $labels.pod }}. Its log names the review.
