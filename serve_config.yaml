# For `serve run serve_config.yaml`, or `serve deploy serve_config.yaml` on a cluster.
# It is the application that `hab-ray serve` starts. See docs/serving.md.
proxy_location: EveryNode
http_options:
  # Any other address needs an API key in HAB_RAY_API_KEY, or the application will not start.
  host: 127.0.0.1
  port: 8000
logging_config: &logging
  enable_access_log: false

applications:
  - name: hab-ray
    route_prefix: /
    import_path: hab_ray.serving.graph:build
    # Paths or URIs. `config` may name a TOML file of settings.
    args:
      model: run/model.hab
      data: [data]
    deployments:
      - &member
        name: xgboost
        # Two whole graphs fit on one core, since the old one serves until the new one is up.
        ray_actor_options: {num_cpus: 0.05}
        max_surge_percent: 100
        autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 4}
        max_ongoing_requests: 16
        max_queued_requests: 128
        backpressure_config: {retry_after_s: 2}
        health_check_period_s: 2
        health_check_timeout_s: 20
        graceful_shutdown_timeout_s: 100
        logging_config: *logging
      - {<<: *member, name: lightgbm}
      - {<<: *member, name: catboost}
      - {<<: *member, name: cnn_lstm}
      - {<<: *member, name: kernel_ridge}
      - {<<: *member, name: combiner}
      - <<: *member
        name: ingress
        autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 32}
        # Above the ingress's own limit of 64 POSTs, so that GETs and probes still get through.
        max_ongoing_requests: 256
