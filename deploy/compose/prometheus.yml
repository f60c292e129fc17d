# For the `prometheus` profile. The nodes write what is in /monitoring: see ./entrypoint.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [/etc/prometheus/mayfly/rules.yml]

scrape_configs:
  - job_name: mayfly
    basic_auth:
      username: prometheus
      password_file: /monitoring/password
    file_sd_configs:
      - files: [/monitoring/*.json]
