# Zitadel, with a database and the ProviderConfig `admin` that the other files name.
apiVersion: hops.ops.com.ai/v1alpha1
kind: AuthStack
metadata:
  name: company
  namespace: sso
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
    providerConfigRef: { kind: ProviderConfig, name: admin }
  providerConfig:
    create: true
    # Without this, Authloom dials the domain.
    url: http://company-zitadel.sso-zitadel.svc:8080
