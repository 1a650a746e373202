# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: one replica down is a warning, and both an emergency
    interval: 1m
    input_series:
      - {series: 'up{job="hitl", instance="a"}', values: 1x20 0x20}
      - {series: 'up{job="hitl", instance="b"}', values: 0x40}
      - {series: 'hitl_slack_connected{job="hitl", instance="a"}', values: 1x20 stale}
      - {series: 'hitl_database_up{job="hitl", instance="a"}', values: 1x20 stale}
    promql_expr_test:
      - expr: &firing ALERTS{alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlReplicaUnwell", alertstate="firing", severity="warning", job="hitl", instance="b"}'
            value: 1
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlDown", alertstate="firing", severity="critical", job="hitl"}'
            value: 1

  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'other{job="hitl", instance="a"}', values: 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlDown", alertstate="firing", severity="critical"}'
            value: 1

  - name: a lost database is not also reported as a lost Slack
    interval: 1m
    input_series:
      - {series: 'up{job="hitl", instance="a"}', values: 1x90}
      - {series: 'hitl_slack_connected{job="hitl", instance="a"}', values: 1x4 0x20}
      - {series: 'hitl_database_up{job="hitl", instance="a"}', values: 1x4 0x9 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlDatabaseAway", alertstate="firing", severity="critical", job="hitl"}'
            value: 1
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlSlackUnheard", alertstate="firing", severity="critical", job="hitl"}'
            value: 1

  - name: two replicas give one alert about their database
    interval: 1m
    input_series:
      - {series: 'up{job="hitl", instance="a"}', values: 1x90}
      - {series: 'hitl_outbox_age_seconds{job="hitl", instance="a", lane="post"}', values: 0+60x90}
      - {series: 'hitl_outbox_age_seconds{job="hitl", instance="b", lane="post"}', values: 0+60x90}
      - {series: 'hitl_outbox_age_seconds{job="hitl", instance="a", lane="webhook"}', values: 0+60x90}
      - {series: 'hitl_outbox_age_seconds{job="hitl", instance="b", lane="webhook"}', values: 0+60x90}
      - {series: 'hitl_timer_overdue_seconds{job="hitl", instance="a"}', values: 0x60 31x30}
      - {series: 'hitl_timer_overdue_seconds{job="hitl", instance="b"}', values: 0x60 31x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlCardsDelayed", alertstate="firing", severity="warning", job="hitl", lane="post"}'
            value: 1
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlCardsDelayed", alertstate="firing", severity="warning", job="hitl", lane="post"}'
            value: 1
          - labels: 'ALERTS{alertname="HitlNotificationsDelayed", alertstate="firing", severity="warning", job="hitl", lane="webhook"}'
            value: 1
          - labels: 'ALERTS{alertname="HitlTimersLate", alertstate="firing", severity="warning", job="hitl"}'
            value: 1

  - name: a loss is reported for a while, and an old one is not
    interval: 1m
    input_series:
      - {series: 'up{job="hitl", instance="a"}', values: 1x90}
      - {series: 'hitl_undelivered{job="hitl", instance="a", lane="email"}', values: 3x9 4x80}
      - {series: 'hitl_resolutions_total{job="hitl", instance="a", action="undeliverable"}', values: 0x9 1x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlDeliveriesGivenUp", alertstate="firing", severity="warning", job="hitl", lane="email"}'
            value: 1
          - labels: 'ALERTS{alertname="HitlRequestsUndeliverable", alertstate="firing", severity="critical", job="hitl"}'
            value: 1
      - expr: *firing
        eval_time: 80m
        exp_samples: []

  - name: the replicas' counters add up
    interval: 1m
    input_series:
      - {series: 'up{job="hitl", instance="a"}', values: 1x90}
      - {series: 'hitl_slack_throttled_total{job="hitl", instance="a", method="chat.update"}', values: 0+0.4x90}
      - {series: 'hitl_slack_throttled_total{job="hitl", instance="b", method="chat.update"}', values: 0+0.4x90}
      - {series: 'hitl_escalations_total{job="hitl", instance="a", reason="stuck", task_type="default"}', values: 0+0.25x90}
      - {series: 'hitl_escalations_total{job="hitl", instance="b", reason="stuck", task_type="default"}', values: 0+0.25x90}
      - {series: 'hitl_calls_capped_total{job="hitl", instance="b", cap="open_requests"}', values: 0+1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - labels: 'ALERTS{alertname="HitlSlackThrottling", alertstate="firing", severity="warning", job="hitl", method="chat.update"}'
            value: 1
          - labels: 'ALERTS{alertname="HitlManyEscalations", alertstate="firing", severity="info", job="hitl", task_type="default"}'
            value: 1
          - labels: 'ALERTS{alertname="HitlTokenAtItsCap", alertstate="firing", severity="warning", job="hitl", cap="open_requests"}'
            value: 1
