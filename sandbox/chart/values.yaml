image: { repository: ghcr.io/zitadel/zitadel, tag: '' }
replicaCount: 1
fullnameOverride: ''
annotations: {}
podAnnotations: {}
podAdditionalLabels: {}
resources: {}
env: []
envVarsSecret: ''
extraVolumes: []
extraVolumeMounts: []
service: { port: 8080 }

zitadel:
  # Exactly one of these two.
  masterkey: ''
  masterkeySecretName: ''
  secretConfig:
  configSecretName:
  configSecretKey: config-yaml
  configmapConfig:
    ExternalSecure: true
    ExternalDomain: ''
    TLS: { Enabled: false }
    Machine:
      Identification:
        Hostname: { Enabled: true }
        Webhook: { Enabled: false }
    FirstInstance:
      Skip: false
      Org:
        Machine:
          Machine: { Username: iam-admin, Name: Admin }
          MachineKey: { Type: 1, ExpirationDate: '2029-01-01T00:00:00Z' }
          Pat: { ExpirationDate: '2029-01-01T00:00:00Z' }
        LoginClient:
          Machine: { Username: login-client, Name: Login client }
          Pat: { ExpirationDate: '2029-01-01T00:00:00Z' }

initJob:
  enabled: true
  backoffLimit: 5
  activeDeadlineSeconds: 300
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: '1'
    helm.sh/hook-delete-policy: before-hook-creation

setupJob:
  backoffLimit: 5
  activeDeadlineSeconds: 300
  additionalArgs: [--init-projections=true]
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: '2'
    helm.sh/hook-delete-policy: before-hook-creation

cleanupJob:
  enabled: true
  backoffLimit: 3
  activeDeadlineSeconds: 60
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: '-1'
    helm.sh/hook-delete-policy: hook-succeeded

gateway:
  httpRoute: { enabled: false }
  grpcRoute: { enabled: false }

login:
  enabled: true
  replicaCount: 1
  loginClientSecretPrefix: ''
  image: { repository: ghcr.io/zitadel/zitadel-login, tag: '' }
  service: { port: 3000 }
  gateway:
    httpRoute: { enabled: false }

tools:
  kubectl:
    image: { repository: alpine/k8s, tag: '' }
