# Prometheus alert rules for wasched. They take the scrape's job_name to be "wasched".
groups:
  - name: wasched
    rules:
      - alert: WaschedDown
        expr: up{job="wasched"} == 0 or wasched_healthy == 0
        for: 2m
        annotations:
          summary: "wasched on {{ $labels.instance }} is down, stuck or stopping, and starts no jobs"

      - alert: WaschedJobFailing
        expr: wasched_job_standing{standing="failing"}
        annotations:
          summary: "{{ $labels.job_name }} is failing"

      - alert: WaschedJobCannotLoad
        expr: wasched_job_standing{standing="cannot_load"}
        annotations:
          summary: "{{ $labels.job_name }} cannot load; wasched list says why"

      - alert: WaschedJobMissed
        expr: wasched_job_standing{standing="missed"}
        annotations:
          summary: "{{ $labels.job_name }} has missed a slot, and has had no ok run since"

      # Only the first 1,000 jobs of the file have series of their own.
      - alert: WaschedOtherJobsInTrouble
        expr: |
          (
            wasched_jobs_by_standing{standing=~"failing|cannot_load|missed"} - sum without (job_name) (wasched_job_standing)
            or wasched_jobs_by_standing{standing=~"failing|cannot_load|missed"}
          ) > 0
        annotations:
          summary: "{{ $value }} jobs without series of their own have the standing {{ $labels.standing }}"

      # This also tells of a job that has caught up since. Do not use increase() for it: after an
      # outage the counter has its missed slots by the first scrape, and never rises.
      - alert: WaschedSlotsMissed
        expr: time() - (wasched_last_missed_timestamp_seconds > 0) < 15 * 60
        annotations:
          summary: "slots were missed on {{ $labels.instance }}; wasched history --status missed lists them"

      # Copy this for each job that must succeed. One that never has counts from its first scrape.
      - alert: WaschedBackupStale
        expr: |
          time() - (wasched_job_last_success_timestamp_seconds{job_name="backup"} > 0) > 26 * 3600
          or (
            wasched_job_last_success_timestamp_seconds{job_name="backup"} == 0
            and on (job, job_name) present_over_time(wasched_job_last_success_timestamp_seconds{job_name="backup"}[1w] offset 26h)
          )
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded for 26 hours"

      - alert: WaschedStartingLate
        expr: histogram_quantile(0.9, rate(wasched_start_lateness_seconds_bucket[10m])) > 5
        for: 15m
        annotations:
          summary: "runs start late: wasched list shows what they wait for"

      - alert: WaschedFileBroken
        expr: wasched_config_ok == 0
        for: 10m
        annotations:
          summary: "schedules.toml is broken: the last good one runs, but a restart would fail"
