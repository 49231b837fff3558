apiVersion: instance.zitadel.m.crossplane.io/v1alpha1
kind: TrustedDomain
metadata:
  name: browser
  namespace: preview
spec:
  providerConfigRef: { name: zitadel-admin, kind: ClusterProviderConfig }
  forProvider:
    domain: preview.example.com
    instanceIdRef: { name: identity-instance, namespace: platform }
