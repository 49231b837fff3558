# An AuthStack is served only in a Namespace with this label, which the sandbox's already has:
#   kubectl label namespace platform authloom.io/stacks=true
apiVersion: hops.ops.com.ai/v1alpha1
kind: AuthStack
metadata:
  name: identity
  namespace: platform
spec:
  clusterName: sandbox
  domain: auth.example.com
  firstInstance:
    masterkey:
      secretRef: { name: zitadel-masterkey }
  database:
    external:
      dsnSecretRef: { name: zitadel-db }
  externalSecrets:
    pushCredentials: { enabled: true }
  instanceDiscovery:
    enabled: true
    providerConfigRef: { name: zitadel-admin, kind: ClusterProviderConfig }
  providerConfig:
    create: true
    # Without this, Authloom dials the domain.
    url: http://identity-zitadel.zitadel.svc:8080
  smtp:
    enabled: true
    smtpSenderRef: { name: ops }
    fromAddress: no-reply@ops.example.com
    # The sandbox's mail server has no TLS.
    tls: false
