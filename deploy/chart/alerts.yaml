# A Prometheus rule file. Every replica reports the same objects, hence max.
groups:
  - name: authloom
    rules:
      - alert: AuthloomObjectsStalled
        expr: max by (kind) (authloom_objects{state="Stalled"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} of kind {{ $labels.kind }} cannot go on until someone acts.'
          description: Run `authloom status -A` for the cause.
      - alert: AuthloomObjectsNotConverging
        expr: max by (kind) (sum without (state) (authloom_objects{state=~"Reconciling|Waiting|Retrying"})) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} of kind {{ $labels.kind }} have been working, waiting or retrying for 30 minutes.'
          description: Run `authloom status -A` for the cause.
      - alert: AuthloomUndoFailed
        expr: sum(increase(authloom_undo_steps_total{outcome="failed"}[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A failed change could not be undone.
          description: Look for the reason UndoFailed in `authloom status -A`.
      - alert: AuthloomCredentialExpiring
        expr: min by (kind, namespace, name, credential) (authloom_credential_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: The credential {{ with $labels.credential }}{{ . }} {{ end }}of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has under 14 days left.
          description: Run `authloom credentials -A --expiring 14d`. Rotate it with `authloom rotate`, or replace a login in its Secret.
      - alert: AuthloomWatchSilent
        expr: max by (kind) (authloom_watch_silence_seconds) > 90
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The API server does not answer the watch of {{ $labels.kind }}.
          description: Changes to that kind are not being seen. Read the worker's log.
      - alert: AuthloomWatchForbidden
        expr: count by (kind) (authloom_watch_silence_seconds{state="forbidden"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The worker may not watch {{ $labels.kind }}.
          description: Run `authloom doctor` for the missing rights.
      - alert: AuthloomTemporalUnreachable
        expr: min(authloom_signals_queued) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Changes are queued because Temporal does not take them.
          description: Run `authloom doctor`.
      - alert: AuthloomDown
        expr: absent(authloom_watch_silence_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Authloom replica is watching the cluster.
          description: Read the pods' events and logs.
