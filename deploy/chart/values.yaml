# Each module brings its own ClusterRole. Their CRDs come from the authloom-crds chart.
modules: [authstack, provider]

# Any flag of `authloom run`, in camel case: --sweep-interval is sweepInterval.
settings: {}

image:
  # Build the Dockerfile, push the image to your registry, and name it here.
  repository: authloom
  # Empty means the chart's appVersion.
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

temporal:
  address: temporal-frontend.temporal.svc:7233
  namespace: default
  # For the links that `authloom history` prints in the pod.
  uiUrl: ''
  # An API key also turns TLS on.
  apiKey:
    secretName: ''
    key: api-key
  tls:
    # For a server with a publicly trusted certificate. Either Secret below also turns TLS on.
    enabled: false
    # A Secret with tls.crt and tls.key, for mTLS.
    clientSecretName: ''
    # A Secret with ca.crt, for a private authority.
    caSecretName: ''
    serverName: ''

# Replicas share the work. There is no leader.
replicas: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# How long a stopping pod lets its steps run. Helm may take three times settings.helmTimeout, and a minute.
shutdownGraceSeconds: 960

resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits:
    memory: 1536Mi

serviceAccount:
  create: true
  name: ''
  annotations: {}
rbac:
  create: true
  # More rules for the worker, such as for objects that your Helm values add to Zitadel's chart.
  extraRules: []

# Both need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podAnnotations: {}
podLabels: {}
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
