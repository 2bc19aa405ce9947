# For `ray job submit --runtime-env jobs/runtime_env.yaml`, run from the top of the checkout.
# Every node runs the code uploaded here. The libraries are the node's own, which cluster.yaml
# installs, so a job downloads nothing.
working_dir: .
excludes: [/.git, /.venv*, /benchmarks, /docs, /tests, __pycache__]
env_vars:
  # So that progress lines reach the job's log as they are written.
  PYTHONUNBUFFERED: "1"
