# Tajo replaces its copy of this file in TAJO_HOME. Delete this line there to keep your edits.
telemetry:
  enabled: false
nux:
  enabled: false

# Dagster's own Postgres storage, in Tajo's database: TAJO_DATABASE_URL or the private cluster.
run_storage: {module: tajo_dagster.defs.storage, class: Runs}
event_log_storage: {module: tajo_dagster.defs.storage, class: Events}
schedule_storage: {module: tajo_dagster.defs.storage, class: Ticks}

# Runs write to the event log alone, so nothing piles up on a worker's disk.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

concurrency:
  runs:
    max_concurrent_runs: 8
    # Backfills, sweeps and reconciliations get half the slots, and one workspace half of those.
    tag_concurrency_limits:
      - {key: tajo/long_work, limit: 4}
      - {key: tajo/long_work, value: {applyLimitPerUniqueValue: true}, limit: 2}

run_coordinator:
  module: dagster
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1

run_monitoring:
  enabled: true
  poll_interval_seconds: 30

sensors: {use_threads: true, num_workers: 4}
schedules: {use_threads: true, num_workers: 4}

retention:
  schedule:
    purge_after_days: 7
  sensor:
    purge_after_days: {skipped: 1, success: 7, failure: 7}
