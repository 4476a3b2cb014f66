global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  # Workers report through the broker, so the gateways are the only targets.
  - job_name: eitflow
    authorization:
      credentials_file: /run/secrets/api_key
    static_configs:
      - targets: [gateway:8000]
