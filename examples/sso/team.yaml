# What the team declares for itself. With no orgId, it lands in its account's organization.
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Project
metadata:
  name: checkout
  namespace: payments
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: payments }
  forProvider:
    name: Checkout
---
apiVersion: application.zitadel.m.crossplane.io/v1alpha1
kind: Oidc
metadata:
  name: checkout
  namespace: payments
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: payments }
  writeConnectionSecretToRef: { name: checkout-oidc }
  forProvider:
    projectIdRef: { name: checkout }
    name: Checkout
    redirectUris: [https://checkout.example.com/callback]
