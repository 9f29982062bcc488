global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: refund-ledger
    # Compose answers a service's name with the address of each of its replicas.
    dns_sd_configs:
      - names: [decisions, payments, web]
        type: A
        port: 9464
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
