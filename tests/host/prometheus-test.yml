# SPDX-License-Identifier: GPL-2.0-or-later
rule_files: [prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'krsi_alerts_total{instance="bad",rule="bait"}', values: "_x35 3x10"}
      - {series: 'krsi_alerts_total{instance="quiet",rule="bait"}', values: "3x45"}
      - {series: 'krsi_alerts_waiting{instance="bad"}', values: "1x45"}
      - {series: 'krsi_alerts_waiting{instance="quiet"}', values: "0x38 1x5"}
      - {series: 'krsi_refused_jobs_total{instance="bad"}', values: "0x30 1x15"}
      - {series: 'krsi_refused_jobs_total{instance="quiet"}', values: "7x45"}
      - {series: 'krsi_jobs_with_gaps_total{instance="bad"}', values: "0x30 1x15"}
      - {series: 'krsi_spool_damaged_files{instance="bad"}', values: "1x45"}
      - {series: 'krsi_required_profiles{instance="bad",state="fallback"}', values: "1x45"}
      - {series: 'krsi_required_profiles{instance="quiet",state="good"}', values: "1x45"}
      - {series: 'krsi_builds_loaded{instance="bad"}', values: "1x45"}
      - {series: 'krsi_builds_enforcing{instance="bad"}', values: "0x45"}
      - {series: 'krsi_spool_files{instance="bad"}', values: "1+1x45"}
      - {series: 'krsi_spool_bytes{instance="bad"}', values: "100+100x45"}
      - {series: 'krsi_spool_files{instance="quiet"}', values: "0x38 1x6"}
      - {series: 'krsi_spool_bytes{instance="quiet"}', values: "0x38 100x6"}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{instance="bad"}', value: 8}]
