# For `serve deploy` on a running cluster. Its nodes need MLFLOW_TRACKING_URI.
# It answers beyond loopback only if they have ARCSWEEP_TOKEN too, or `args` has `no_token: true`.
http_options: {host: 127.0.0.1, port: 8000}  # Without this, Serve listens on every interface.
applications:
  - name: arcsweep
    import_path: platform.serve.application:build
    args: {corpus: gum-ewt, min_replicas: 1, max_replicas: 8}  # `alias: [champion, keeps-arcs]` serves both.
