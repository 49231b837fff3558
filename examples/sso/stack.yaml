# Zitadel, with a database and the ClusterProviderConfig that the other files name.
# Its Namespace holds the database, and so is not in this folder. The sandbox has it. Elsewhere:
#   kubectl create namespace platform && kubectl label namespace platform authloom.io/stacks=true
apiVersion: hops.ops.com.ai/v1alpha1
kind: AuthStack
metadata:
  name: company
  namespace: platform
  # Who may use that ClusterProviderConfig.
  annotations: { authloom.io/allowed-namespaces: sso }
spec:
  clusterName: sandbox
  # The stack makes this namespace, so Zitadel still runs while the rest of this folder is deleted.
  namespace: sso-zitadel
  domain: sso.example.com
  firstInstance:
    # Outside a sandbox, use secretRef.
    masterkey: { inline: only-for-the-sandbox-32-bytes-ok }
  database:
    embedded:
      storage: { size: 2Gi, class: psql }
  instanceDiscovery:
    enabled: true
    providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  providerConfig:
    create: true
    # Without this, Authloom dials the domain.
    url: http://company-zitadel.sso-zitadel.svc:8080
