# Uses a Zitadel that is already running. It waits for the Secret shop/zitadel-credentials: see docs/provider.md.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: zitadel.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: zitadel
  namespace: shop
spec:
  credentials:
    source: Secret
    secretRef: { name: zitadel-credentials, namespace: shop, key: credentials }
---
apiVersion: instance.zitadel.m.crossplane.io/v1alpha1
kind: Instance
metadata:
  name: existing
  namespace: shop
spec:
  providerConfigRef: { kind: ProviderConfig, name: zitadel }
---
apiVersion: instance.zitadel.m.crossplane.io/v1alpha1
kind: TrustedDomain
metadata:
  name: login
  namespace: shop
spec:
  providerConfigRef: { kind: ProviderConfig, name: zitadel }
  forProvider:
    domain: login.shop.example.com
    instanceIdRef: { name: existing }
