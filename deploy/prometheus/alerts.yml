# Alerts for hitl. They expect one scrape job for each installation, whose name starts with "hitl".
# Counters belong to one replica, so they are summed. Every replica reports the same database, so of
# its gauges the greatest is taken.
groups:
  - name: hitl
    rules:
      - alert: HitlDown
        expr: max by (job) (up{job=~"hitl.*"}) == 0 or absent(up{job=~"hitl.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No hitl server answers, so nothing can be asked or approved.

      - alert: HitlReplicaUnwell
        expr: >-
          (up{job=~"hitl.*"} == 0 or hitl_slack_connected == 0 or hitl_database_up == 0)
          and on (job) (hitl_slack_connected * hitl_database_up == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or cut off, and the other replicas carry its work."

      - alert: HitlDatabaseAway
        expr: max by (job) (hitl_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica can read the database. Their logs say why.

      - alert: HitlSlackUnheard
        expr: max by (job) (hitl_slack_connected) == 0 and max by (job) (hitl_database_up) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica hears Slack, so clicks do not arrive. Run `hitl doctor`.

      - alert: HitlCardsDelayed
        expr: max by (job, lane) (hitl_outbox_age_seconds{lane=~"post|update|read"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Work in Slack ({{ $labels.lane }}) has been waiting for over ten minutes.

      - alert: HitlNotificationsDelayed
        expr: max by (job, lane) (hitl_outbox_age_seconds{lane!~"post|update|read"}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A notification ({{ $labels.lane }}) has been waiting for over an hour.

      - alert: HitlDeliveriesGivenUp
        expr: delta((max by (job, lane) (hitl_undelivered))[1h:1m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A delivery ({{ $labels.lane }}) was given up in the last hour. See `hitl deliveries list`.

      - alert: HitlRequestsUndeliverable
        expr: sum by (job) (increase(hitl_resolutions_total{action="undeliverable"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A request ended because nobody could be reached. Run `hitl doctor`.

      - alert: HitlTimersLate
        expr: max by (job) (hitl_timer_overdue_seconds) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Reminders, escalations or timeouts are over 30 seconds late.

      - alert: HitlSlackThrottling
        expr: sum by (job, method) (increase(hitl_slack_throttled_total[10m])) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Slack keeps refusing {{ $labels.method }}. Does another program use this Slack app?

      - alert: HitlTokenAtItsCap
        expr: sum by (job, cap) (increase(hitl_calls_capped_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A token keeps reaching token_limits.{{ $labels.cap }}. The log names it.

      - alert: HitlManyEscalations
        expr: sum by (job, task_type) (increase(hitl_escalations_total[1h])) > 20
        labels: {severity: info}
        annotations:
          summary: The policy {{ $labels.task_type }} had over 20 escalations in an hour.
