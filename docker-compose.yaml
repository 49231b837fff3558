# A stack for trying Authloom on one machine: see docs/deployment.md. Its passwords are public.
name: authloom

x-authloom: &authloom
  build: .
  pull_policy: build

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.30.1
  entrypoint: [sh, -ec]

services:
  postgres:
    image: postgres:17.2-alpine
    environment:
      POSTGRES_PASSWORD: postgres
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # By TCP, because the server that initialises the database answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      retries: 60

  temporal-schema:
    <<: *temporal-tools
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: '5432'
      SQL_USER: postgres
      SQL_PASSWORD: postgres
    command:
      - |
        migrate() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.30.1
    environment:
      DB: postgres12
      DB_PORT: '5432'
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: postgres
      POSTGRES_PWD: postgres
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: temporal, target: /etc/temporal/dynamic.yaml }
    ports: ['127.0.0.1:7233:7233']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 2s
      retries: 60
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-tools
    restart: on-failure:10
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - temporal operator namespace describe -n default || temporal operator namespace create -n default --retention 720h
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:8233:8080']
    depends_on:
      temporal: { condition: service_healthy }

  zitadel:
    image: ghcr.io/zitadel/zitadel:v4.16.0
    # To write the first key into the volume.
    user: '0'
    command: [start-from-init, --masterkeyFromEnv]
    environment:
      ZITADEL_MASTERKEY: authloom-compose-is-not-a-secret
      ZITADEL_DATABASE_POSTGRES_DSN: postgresql://postgres:postgres@postgres:5432/postgres?sslmode=disable
      ZITADEL_EXTERNALDOMAIN: localhost
      ZITADEL_EXTERNALPORT: '8080'
      ZITADEL_EXTERNALSECURE: 'false'
      ZITADEL_TLS_ENABLED: 'false'
      ZITADEL_DEFAULTINSTANCE_FEATURES_LOGINV2_REQUIRED: 'false'
      ZITADEL_FIRSTINSTANCE_MACHINEKEYPATH: /bootstrap/admin.json
      ZITADEL_FIRSTINSTANCE_PATPATH: /bootstrap/admin.pat
      ZITADEL_FIRSTINSTANCE_ORG_MACHINE_MACHINE_USERNAME: zitadel-admin-sa
      ZITADEL_FIRSTINSTANCE_ORG_MACHINE_MACHINE_NAME: Authloom
      ZITADEL_FIRSTINSTANCE_ORG_MACHINE_MACHINEKEY_TYPE: '1'
      ZITADEL_FIRSTINSTANCE_ORG_MACHINE_MACHINEKEY_EXPIRATIONDATE: '2099-01-01T00:00:00Z'
      ZITADEL_FIRSTINSTANCE_ORG_MACHINE_PAT_EXPIRATIONDATE: '2099-01-01T00:00:00Z'
      # By default it asks a cloud metadata address for its machine ID, and pings its maker.
      ZITADEL_MACHINE_IDENTIFICATION_WEBHOOK_ENABLED: 'false'
      ZITADEL_MACHINE_IDENTIFICATION_PRIVATEIP_ENABLED: 'false'
      ZITADEL_MACHINE_IDENTIFICATION_HOSTNAME_ENABLED: 'true'
      ZITADEL_SERVICEPING_ENABLED: 'false'
    volumes: [bootstrap:/bootstrap]
    ports: ['127.0.0.1:8080:8080']
    healthcheck:
      test: [CMD, /app/zitadel, ready]
      interval: 3s
      retries: 100
    depends_on:
      postgres: { condition: service_healthy }

  nats-keys:
    <<: *authloom
    user: '0'
    entrypoint: [node, /app/dist/sandbox/compose.js, nats-keys]
    working_dir: /bootstrap
    volumes: [bootstrap:/bootstrap]

  nats:
    image: nats:2.11.8-alpine
    command: [nats-server, --config, /bootstrap/nats.conf, --addr, 0.0.0.0]
    volumes: [bootstrap:/bootstrap:ro, nats:/data]
    ports: ['127.0.0.1:4222:4222']
    depends_on:
      nats-keys: { condition: service_completed_successfully }

  mailpit:
    image: axllent/mailpit:v1.30.1
    environment:
      MP_SMTP_AUTH_ACCEPT_ANY: 'true'
      MP_SMTP_AUTH_ALLOW_INSECURE: 'true'
    ports: ['127.0.0.1:8025:8025']

  k3s:
    image: rancher/k3s:v1.34.3-k3s1
    # An API server with no node, so it runs no pods.
    command:
      - server
      - --disable-agent
      - --disable-scheduler
      - --disable-cloud-controller
      - --egress-selector-mode=disabled
      - --disable=coredns,local-storage,metrics-server,servicelb,traefik
      - --tls-san=k3s
      - --write-kubeconfig=/bootstrap/kubeconfig
    volumes: [bootstrap:/bootstrap, k3s:/var/lib/rancher/k3s]
    ports: ['127.0.0.1:6443:6443']
    healthcheck:
      test: [CMD, kubectl, --kubeconfig, /bootstrap/kubeconfig, get, --raw, /readyz]
      interval: 3s
      retries: 60

  cluster-setup:
    <<: *authloom
    user: '0'
    entrypoint: [node, /app/dist/sandbox/compose.js, cluster, 'https://k3s:6443', /worker/kubeconfig]
    working_dir: /bootstrap
    volumes: [bootstrap:/bootstrap:ro, worker:/worker]
    depends_on:
      k3s: { condition: service_healthy }
      zitadel: { condition: service_healthy }
      nats-keys: { condition: service_completed_successfully }

  worker:
    <<: *authloom
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 1m
    environment:
      KUBECONFIG: /worker/kubeconfig
      TEMPORAL_ADDRESS: temporal:7233
      AUTHLOOM_TEMPORAL_UI_URL: http://127.0.0.1:8233
      AUTHLOOM_MODULES: provider,zitadel,nats
      AUTHLOOM_SHUTDOWN_GRACE: 50s
      AUTHLOOM_ZITADEL_DOMAIN: zitadel
      AUTHLOOM_EXTERNAL_DOMAIN: localhost:8080
      AUTHLOOM_NATS_URL: nats://nats:4222
      AUTHLOOM_NATS_OPERATOR_NAMESPACE: nats
    volumes: [worker:/worker:ro]
    ports: ['127.0.0.1:9090:8080']
    healthcheck:
      test:
        [CMD, node, -e, "fetch('http://127.0.0.1:8081/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 5s
      retries: 60
    depends_on:
      cluster-setup: { condition: service_completed_successfully }
      temporal-namespace: { condition: service_completed_successfully }
      nats: { condition: service_started }

configs:
  temporal:
    content: |
      system.enableActivityEagerExecution: [{ value: true }]
      history.transferProcessorMaxPollRPS: [{ value: 200 }]
      system.forceSearchAttributesCacheRefreshOnRead: [{ value: true }]

volumes:
  bootstrap:
  k3s:
  nats:
  postgres:
  worker:
