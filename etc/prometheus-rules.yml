# SPDX-License-Identifier: GPL-2.0-or-later
# Alerting rules for what krsi metrics prints. Name this file under rule_files in prometheus.yml.
groups:
  - name: krsi
    rules:
      # A rule's series appears with its first job, so it may begin above 0.
      - alert: KrsiRuleAlerted
        expr: increase(krsi_alerts_total[10m]) > 0 or (krsi_alerts_total > 0 unless krsi_alerts_total offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "Rule {{ $labels.rule }} alerted on {{ $labels.instance }}; see krsi log --rule {{ $labels.rule }}"
      - alert: KrsiAlertsNotActedOn
        expr: >-
          increase(krsi_alert_commands_total{result!="ok"}[10m]) > 0 or min_over_time(krsi_alerts_waiting[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "alert_command fails or is behind on {{ $labels.instance }}; see journalctl -u krsid"
      - alert: KrsiJobsRefused
        expr: increase(krsi_refused_jobs_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused jobs; krsi log has the reasons"
      - alert: KrsiConfigurationBroken
        expr: krsi_line_is_good == 0 or sum without (state) (krsi_required_profiles{state!="good"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.instance }} get older rules, or are refused; run krsi check there"
      - alert: KrsiRecordsHaveGaps
        expr: increase(krsi_jobs_with_gaps_total[30m]) > 0 or increase(krsi_lost_reports_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Some jobs on {{ $labels.instance }} have gaps in their records; see krsi report --gaps"
      - alert: KrsiSpoolDamaged
        expr: krsi_spool_damaged_files > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has set aside records that it can't read; run krsi doctor there"
      - alert: KrsiNotEnforcing
        expr: krsi_builds_enforcing < krsi_builds_loaded
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Kernel programs have been detached on {{ $labels.instance }}; run krsi doctor there"
      - alert: KrsiSpoolGrowing
        expr: >-
          (min_over_time(krsi_spool_files[15m]) > 0 and delta(krsi_spool_bytes[15m]) > 0)
          or krsi_spool_bytes > krsi_spool_capacity_bytes / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Records on {{ $labels.instance }} are not reaching the accounting service; run krsi doctor there"
