# For a work pool, in place of `decon serve`:
#   DECON_CONFIG=/data/decon.toml DECON_WORK_POOL=lab \
#     prefect deploy --prefect-file deploy/prefect.yaml --all
name: lineage-decon

definitions:
  work_pool: &work_pool
    name: "{{ $DECON_WORK_POOL }}"
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

# The flows come from the package installed where the job runs, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /tmp

deployments:
  - name: pool
    entrypoint: decon.deployments.watch
    parameters:
      config: "{{ $DECON_CONFIG }}"
    schedules:
      - interval: 600
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool: *work_pool

  - name: pool
    entrypoint: decon.deployments.on_demand
    parameters:
      config: "{{ $DECON_CONFIG }}"
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    work_pool: *work_pool
